package io.annals.connectors.formats.value;

import org.jspecify.annotations.Nullable;

/**
 * A number as it was written, so that no digit is lost before its type is known.
 *
 * @param elapsedDays whether it counts days that a spreadsheet shows as hours or minutes, as the format {@code [h]:mm} does
 */
public record Numeral(String text, boolean elapsedDays) {
    public Numeral(String text) {
        this(text, false);
    }

    /** Whether a raw value is a number, parsed or still as it was written. */
    public static boolean isNumber(@Nullable Object raw) {
        return raw instanceof Number || raw instanceof Numeral;
    }

    @Override
    public String toString() {
        return text;
    }
}
