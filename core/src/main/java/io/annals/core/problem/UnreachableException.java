package io.annals.core.problem;

/** A service did not answer. A job tries again. */
public final class UnreachableException extends AnnalsException {
    public UnreachableException(String message) {
        super(message);
    }
}
