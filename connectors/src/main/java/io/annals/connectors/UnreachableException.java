package io.annals.connectors;

/** A service did not answer. Users see the message alone, as with a {@link UserException}, but a job tries again. */
public final class UnreachableException extends RuntimeException {
    public UnreachableException(String message) {
        super(message);
    }
}
