package io.annals.connectors.formats.value;

/**
 * A number as it was written, so that no digit is lost before its type is known.
 *
 * @param elapsedDays whether it counts days that a spreadsheet shows as hours or minutes, as the format {@code [h]:mm} does
 */
public record Numeral(String text, boolean elapsedDays) {
    public Numeral(String text) {
        this(text, false);
    }

    @Override
    public String toString() {
        return text;
    }
}
