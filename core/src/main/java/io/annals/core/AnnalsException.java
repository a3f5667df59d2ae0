package io.annals.core;

/** A failure that is shown to the user as it is, with no stack trace. The message gives the place, the problem and the way out. */
public class AnnalsException extends RuntimeException {
    public AnnalsException(String message) {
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
