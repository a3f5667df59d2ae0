package io.annals.job.pipeline;

import io.annals.core.problem.UsageException;
import java.time.Duration;
import org.apache.flink.util.TimeUtils;

/** Reads durations such as 30s, 12h and 1d. */
public final class Durations {
    private Durations() {}

    /** The value of an option on the command line. */
    public static Duration ofOption(String option, String text) {
        try {
            return parse(text);
        } catch (IllegalArgumentException e) {
            throw new UsageException(option + " takes a duration with its unit, such as 30s, 5m or 2h.");
        }
    }

    /** Throws {@link IllegalArgumentException} for a bare number too, which Flink would take for milliseconds. */
    public static Duration parse(String text) {
        return TimeUtils.parseDuration(text.matches("\\d+\\s*[a-zA-Z]+") ? text : "");
    }
}
