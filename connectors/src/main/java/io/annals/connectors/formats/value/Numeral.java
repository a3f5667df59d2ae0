package io.annals.connectors.formats.value;

/** A number as it was written, so that no digit is lost before its type is known. */
public record Numeral(String text) {
    @Override
    public String toString() {
        return text;
    }
}
