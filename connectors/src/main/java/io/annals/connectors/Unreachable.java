package io.annals.connectors;

/** A service did not answer. Users see the message alone, as with a {@link Refusal}, but a job tries again. */
public final class Unreachable extends RuntimeException {
    public Unreachable(String message) {
        super(message);
    }
}
