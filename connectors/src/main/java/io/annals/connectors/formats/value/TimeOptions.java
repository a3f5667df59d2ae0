package io.annals.connectors.formats.value;

import java.io.Serializable;
import java.time.ZoneId;
import java.time.ZoneOffset;
import org.jspecify.annotations.Nullable;

/** How times are written. */
public record TimeOptions(
        ZoneId zone, @Nullable Unit unit, @Nullable String pattern) implements Serializable {
    /** ISO 8601, in UTC where it has no offset. */
    public static final TimeOptions ISO = new TimeOptions(ZoneOffset.UTC, null, null);

    /** The unit of times that are written as numbers. */
    public enum Unit {
        SECONDS(9),
        MILLIS(6),
        MICROS(3),
        NANOS(0);

        /** The power of ten that turns it into nanoseconds. */
        public final int scale;

        Unit(int scale) {
            this.scale = scale;
        }
    }
}
