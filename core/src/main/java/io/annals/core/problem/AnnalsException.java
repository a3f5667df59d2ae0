package io.annals.core.problem;

/** A failure that is shown to the user as it is, with no stack trace. The message gives the place, the problem and the way out. */
public class AnnalsException extends RuntimeException {
    public AnnalsException(String message) {
        super(message);
    }

    /** The message of the innermost cause, which is where libraries say what went wrong. */
    public static String reason(Throwable error) {
        Throwable told = error;
        for (Throwable cause = error; cause != null; cause = cause.getCause()) {
            told = cause.getMessage() == null ? told : cause;
        }
        String message = told.getMessage();
        // The message of these two is only a class's name. Some others carry a whole stack trace.
        return message == null || told instanceof LinkageError || told instanceof ClassNotFoundException
                ? told.toString()
                : message.split("\\R\\s+at ", 2)[0];
    }
}
