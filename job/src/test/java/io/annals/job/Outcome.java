package io.annals.job;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.stream.Stream;

/** How a command ended. */
public record Outcome(int status, String out, String err) {
    private static final ObjectMapper EXACT =
            new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

    public Outcome succeeded() {
        return ended(0);
    }

    /** Asserts the status, that the messages say each text, and that they hold no stack trace. */
    public Outcome ended(int expected, String... texts) {
        assertThat(status).as("the status; the messages were: %s", err).isEqualTo(expected);
        assertThat(err).doesNotContainPattern("(?m)^\\s+at [\\w.$/]+\\(");
        Stream.of(texts).forEach(text -> assertThat(err).containsIgnoringCase(text));
        return this;
    }

    /** The output as JSON Lines. */
    public List<JsonNode> rows() {
        return parse(out);
    }

    public static List<JsonNode> parse(String lines) {
        try {
            return EXACT.readerFor(JsonNode.class).<JsonNode>readValues(lines).readAll();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
