package io.annals.connectors.formats.record;

import static java.util.Objects.requireNonNullElse;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of a Kafka record, or of a line of JSON.
 *
 * @param timestamp the record's Kafka timestamp, or the time of the line's load, in microseconds
 * @param headers gives the last header of a name, or null
 */
public record Message(
        byte @Nullable [] key,
        byte @Nullable [] value,
        long timestamp,
        String topic,
        Function<String, byte @Nullable []> headers) {
    /** A message that is not from a topic. */
    public Message(byte @Nullable [] key, byte @Nullable [] value, long timestamp) {
        this(key, value, timestamp, "", name -> null);
    }

    /** Its value or, for a tombstone, its key. */
    public byte[] bytes() {
        return value != null ? value : requireNonNullElse(key, new byte[0]);
    }
}
