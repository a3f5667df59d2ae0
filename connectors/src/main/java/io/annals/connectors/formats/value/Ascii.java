package io.annals.connectors.formats.value;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.time.LocalDate;
import org.jspecify.annotations.Nullable;

/**
 * A string, or a number that is no Long, where it stands in a record's JSON. It is not a raw value yet: most of these go straight into a
 * row's cell, or are never looked at.
 */
public record Ascii(byte[] bytes, int start, int length, boolean quoted) {
    /** Stands for a number that {@link #unscaled} or {@link #epochDay} cannot give. */
    public static final long NONE = Long.MIN_VALUE;

    private static final int LONG_DIGITS = 18;

    /** The raw value of anything that may be one of these. */
    public static @Nullable Object raw(@Nullable Object value) {
        if (!(value instanceof Ascii ascii)) {
            return value;
        }
        return ascii.quoted ? ascii.toString() : new Numeral(ascii.toString());
    }

    /** The digits of a number with no exponent, as a decimal has them, if it fits one without rounding. */
    public long unscaled(int precision, int scale) {
        long value = 0;
        int whole = 0;
        int decimals = -1;
        boolean negative = !quoted && bytes[start] == '-';
        for (int at = negative ? start + 1 : start; at < start + length && !quoted; at++) {
            if (bytes[at] == '.') {
                decimals = 0;
            } else if (bytes[at] > '9' || bytes[at] < '0') {
                return NONE;
            } else {
                value = 10 * value + (bytes[at] - '0');
                whole += decimals < 0 ? 1 : 0;
                decimals += decimals < 0 ? 0 : 1;
            }
        }
        if (decimals < 0 || decimals > scale || whole + scale > Math.min(precision, LONG_DIGITS)) {
            return NONE;
        }
        for (; decimals < scale; decimals++) {
            value *= 10;
        }
        return negative ? -value : value;
    }

    /** The day that a string such as {@code 2024-01-31} names. */
    public long epochDay() {
        return quoted && PlainIso.parse(toString()) instanceof LocalDate date ? date.toEpochDay() : NONE;
    }

    @Override
    public String toString() {
        return new String(bytes, start, length, ISO_8859_1);
    }
}
