package io.annals.job.engine;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.annals.core.problem.AddOn;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.RetryableException;
import io.annals.core.problem.UnreachableException;
import io.annals.core.problem.UsageException;
import io.annals.core.problem.UserException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.util.SerializedThrowable;
import org.jspecify.annotations.Nullable;

/** Finds what a user should be told in the layers of exceptions that a failed job leaves. */
public final class Failures {
    private static final Pattern OWN =
            Pattern.compile("(?s)io\\.annals\\.[\\w.$]*?(\\w+)(?<!BadRecord)Exception: (.*?)(\\R\\s+at |\\z)");

    private Failures() {}

    /** The error meant for users inside a failure, or null if there is none. */
    public static @Nullable RuntimeException explain(Throwable failure) {
        AnnalsException found = ExceptionUtils.throwableOfType(failure, AnnalsException.class);
        if (found != null) {
            return found;
        }
        // From a cluster, an error may come back as the text of its stack trace.
        String text = ExceptionUtils.getThrowableList(failure).stream()
                .map(cause -> cause instanceof SerializedThrowable remote
                        ? remote.getFullStringifiedStackTrace()
                        : cause.toString())
                .collect(joining("\n\tat "));
        Matcher own = OWN.matcher(text);
        if (own.find()) {
            return switch (own.group(1)) {
                case "Usage" -> new UsageException(own.group(2));
                case "Retryable", "Unreachable" -> new RetryableException(own.group(2));
                default -> new UserException(own.group(2));
            };
        }
        return AddOn.missingFor(text).orElse(null);
    }

    /** Whether the same command may succeed later. */
    public static boolean isRetryable(RuntimeException explained) {
        return explained instanceof RetryableException || explained instanceof UnreachableException;
    }

    public static RuntimeException unchecked(Throwable failure) {
        return requireNonNullElse(explain(failure), new IllegalStateException("The Flink job failed", failure));
    }
}
