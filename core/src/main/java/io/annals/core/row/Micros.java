package io.annals.core.row;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** Instants as microseconds since 1970, the form that every time takes inside Annals. */
public final class Micros {
    /** No time: the end of an open version, or a time that a journal entry does not have. */
    public static final long NONE = Long.MAX_VALUE;
    /** 0001-01-01, the earliest time of a change. */
    public static final long EARLIEST = of(Instant.parse("0001-01-01T00:00:00Z"));
    /** 9999-12-31. An end on or after it is no end. */
    public static final long END_OF_TIME = of(Instant.parse("9999-12-31T00:00:00Z"));

    private Micros() {}

    public static long of(Instant instant) {
        return Math.addExact(Math.multiplyExact(instant.getEpochSecond(), 1_000_000L), instant.getNano() / 1000);
    }

    /** Whether so many milliseconds since 1970 lie among the times of changes. Flink's first and last watermarks do not. */
    public static boolean coversMillis(long millis) {
        return millis > EARLIEST / 1000 && millis < END_OF_TIME / 1000;
    }

    public static Instant instant(long micros) {
        return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    }

    public static @Nullable Long orNull(long micros) {
        return micros == NONE ? null : micros;
    }
}
