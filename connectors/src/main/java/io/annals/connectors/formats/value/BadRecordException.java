package io.annals.connectors.formats.value;

import static java.util.Objects.requireNonNull;

import java.util.Base64;
import java.util.List;
import java.util.Map;

/** A record, or a value in it, cannot be read. The message says why, and what would help. */
public final class BadRecordException extends RuntimeException {
    private static final int SHOWN_CHARACTERS = 80;

    public BadRecordException(String reason) {
        super(reason, null, false, false);
    }

    /** A value is not what it should be. The hint is a sentence, or empty. */
    public static BadRecordException of(Object raw, String problem, String hint) {
        return new BadRecordException(show(raw) + " " + problem + "." + (hint.isEmpty() ? "" : " " + hint));
    }

    /** The same problem, said of a field. */
    public BadRecordException in(String field) {
        return new BadRecordException(field + " " + reason());
    }

    public String reason() {
        return requireNonNull(getMessage());
    }

    /** A value as a message quotes it. */
    public static String show(Object raw) {
        if (raw instanceof Map) {
            return "{...}";
        } else if (raw instanceof List) {
            return "[...]";
        }
        String text = raw instanceof byte[] bytes ? Base64.getEncoder().encodeToString(bytes) : raw.toString();
        String cut = text.length() > SHOWN_CHARACTERS ? text.substring(0, SHOWN_CHARACTERS) + "..." : text;
        return raw instanceof String ? '"' + cut + '"' : cut;
    }
}
