package io.annals.connectors.formats.value;

/** Bytes that are valid UTF-8, from a writer that does not say whether they are text. The column's type decides. */
public record TextOrBytes(String text) {
    @Override
    public String toString() {
        return text;
    }
}
