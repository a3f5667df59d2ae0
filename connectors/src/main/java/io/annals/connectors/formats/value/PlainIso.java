package io.annals.connectors.formats.value;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.ZoneOffset;
import org.jspecify.annotations.Nullable;

/**
 * Reads the two forms that nearly all times come in, {@code 2024-01-31} and {@code 2024-01-31T12:00:00.123Z}. A
 * formatter with optional parts takes longer over one of these than the JSON parser does over a whole record.
 */
final class PlainIso {
    private static final int DATE_LENGTH = 10;
    private static final int SECONDS_END = 19;
    private static final int NANO_DIGITS = 9;

    private PlainIso() {}

    /** A local date or an instant; or null, for any other text, valid or not. */
    static @Nullable Object parse(String text) {
        int length = text.length();
        if (length < DATE_LENGTH || text.charAt(4) != '-' || text.charAt(7) != '-') {
            return null;
        }
        try {
            LocalDate date = LocalDate.of(digits(text, 0, 4), digits(text, 5, 7), digits(text, 8, 10));
            if (length == DATE_LENGTH) {
                return date;
            }
            int decimals = Math.max(0, length - SECONDS_END - 2);
            boolean instant = length > SECONDS_END
                    && decimals <= NANO_DIGITS
                    && text.charAt(10) == 'T'
                    && text.charAt(13) == ':'
                    && text.charAt(16) == ':'
                    && text.charAt(length - 1) == 'Z'
                    && (decimals == 0 ? length == SECONDS_END + 1 : text.charAt(SECONDS_END) == '.');
            if (!instant) {
                return null;
            }
            int nanos = digits(text, SECONDS_END + 1, length - 1);
            for (int i = decimals; i < NANO_DIGITS; i++) {
                nanos *= 10;
            }
            return date.atTime(digits(text, 11, 13), digits(text, 14, 16), digits(text, 17, 19), nanos)
                    .toInstant(ZoneOffset.UTC);
        } catch (DateTimeException e) {
            return null;
        }
    }

    private static int digits(String text, int from, int to) {
        int value = 0;
        for (int i = from; i < to; i++) {
            int digit = text.charAt(i) - '0';
            if (digit < 0 || digit > 9) {
                throw new DateTimeException("Not a digit");
            }
            value = value * 10 + digit;
        }
        return value;
    }
}
