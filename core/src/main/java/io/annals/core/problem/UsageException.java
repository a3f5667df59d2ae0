package io.annals.core.problem;

/** A wrong call or a wrong pipeline file. */
public class UsageException extends UserException {
    public UsageException(String message) {
        super(message);
    }
}
