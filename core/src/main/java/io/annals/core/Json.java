package io.annals.core;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.commons.io.function.Uncheck;

/** The small JSON documents that Annals keeps in table properties and in the journal. */
public final class Json {
    private static final ObjectMapper MAPPER =
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

    private Json() {}

    public static String write(Object value) {
        return Uncheck.get(() -> MAPPER.writeValueAsString(value));
    }

    public static <T> T read(String text, Class<T> type) {
        return Uncheck.get(() -> MAPPER.readValue(text, type));
    }
}
