package io.annals.core.problem;

/** A problem that the user must fix. Flink does not restart a job that fails with one. */
public class UserException extends AnnalsException {
    public UserException(String message) {
        super(message);
    }
}
