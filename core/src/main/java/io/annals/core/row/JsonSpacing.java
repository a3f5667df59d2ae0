package io.annals.core.row;

import java.util.Arrays;

/** MySQL writes JSON as {@code {"a": [1, 2]}} in a query's result, and so in a snapshot. From its binlog, Debezium writes {@code {"a":[1,2]}}. */
public final class JsonSpacing {
    private JsonSpacing() {}

    /** Whether a JSON object or array can have this first byte. */
    public static boolean mayBegin(byte first) {
        return first == '{' || first == '[';
    }

    /** A text's UTF-8 without those spaces, if it is a JSON object or array. Any other text stays as it is. */
    public static byte[] compact(byte[] text) {
        if (text.length == 0 || !mayBegin(text[0])) {
            return text;
        }
        byte[] compact = new byte[text.length];
        int size = 0;
        boolean inString = false;
        boolean escaped = false;
        for (int i = 0; i < text.length; i++) {
            if (inString || text[i] != ' ' || (text[i - 1] != ',' && text[i - 1] != ':')) {
                compact[size++] = text[i];
            }
            inString ^= text[i] == '"' && !escaped;
            escaped = text[i] == '\\' && !escaped;
        }
        return size == text.length ? text : Arrays.copyOf(compact, size);
    }
}
