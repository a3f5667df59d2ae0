package io.annals.core;

import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/**
 * A problem that the user must mend. The message gives the place, the problem and the way out, and is
 * shown with no stack trace. Flink does not restart a job that fails with one.
 */
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
public class UserException extends RuntimeException {
    public UserException(String message) {
        super(message);
    }

    /** The message of the innermost cause, which is where libraries say what went wrong. */
    public static String reason(Throwable error) {
        Throwable cause = error;
        while (cause.getCause() != null && cause.getCause().getMessage() != null) {
            cause = cause.getCause();
        }
        return cause.getMessage() == null ? cause.toString() : cause.getMessage();
    }
}
