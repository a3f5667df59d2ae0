package io.annals.core.problem;

/** Ends a command as any {@link UserException} does, but the same command may succeed later. */
public class RetryableException extends UserException {
    public RetryableException(String message) {
        super(message);
    }
}
