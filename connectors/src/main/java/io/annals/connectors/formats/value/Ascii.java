package io.annals.connectors.formats.value;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.time.LocalDate;
import java.time.Month;
import java.time.Year;
import org.jspecify.annotations.Nullable;

/**
 * A string, or a number that is no Long, where it stands in a record's JSON. It is not a raw value yet: most of these go straight into a
 * row's cell, or are never looked at.
 */
public record Ascii(byte[] bytes, int start, int length, boolean quoted) {
    /** Stands for a number that {@link #unscaled} or {@link #epochDay} cannot give. */
    public static final long NONE = Long.MIN_VALUE;

    private static final int LONG_DIGITS = 18;
    private static final int DATE_LENGTH = 10;

    /** The raw value of anything that may be one of these. */
    public static @Nullable Object raw(@Nullable Object value) {
        if (!(value instanceof Ascii ascii)) {
            return value;
        }
        String text = new String(ascii.bytes, ascii.start, ascii.length, ISO_8859_1);
        return ascii.quoted ? text : new Numeral(text);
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
        if (!quoted || length != DATE_LENGTH || bytes[start + 4] != '-' || bytes[start + 7] != '-') {
            return NONE;
        }
        int year = digits(0, 4);
        int month = digits(5, 7);
        int day = digits(8, DATE_LENGTH);
        return year >= 0
                        && month >= 1
                        && month <= 12
                        && day >= 1
                        && day <= Month.of(month).length(Year.isLeap(year))
                ? LocalDate.of(year, month, day).toEpochDay()
                : NONE;
    }

    /** It is -1 if any is no digit. */
    private int digits(int from, int to) {
        int value = 0;
        for (int at = start + from; at < start + to && value >= 0; at++) {
            value = bytes[at] < '0' || bytes[at] > '9' ? -1 : 10 * value + (bytes[at] - '0');
        }
        return value;
    }
}
