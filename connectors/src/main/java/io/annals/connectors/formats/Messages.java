package io.annals.connectors.formats;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Origin;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Decodes the records of a topic, or the lines of a file, into entries. Bad ones become rejects. */
public abstract class Messages {
    /** A record. {@code heard} is its Kafka timestamp, or the time of its load. */
    public record Message(byte @Nullable [] key, byte @Nullable [] value, long heard, String topic, Headers headers) {
        /** A line of a file. */
        public Message(byte @Nullable [] key, byte @Nullable [] value, long heard) {
            this(key, value, heard, "", name -> null);
        }
    }

    /** Looks a record's headers up by name. */
    public interface Headers {
        byte @Nullable [] last(String name);
    }

    final EntryDecoder entries;
    /** The fields of the record being decoded, once they are known, so that a reject can have its key. */
    @Nullable
    Object @Nullable [] slots;

    Messages(EntryDecoder entries) {
        this.entries = entries;
    }

    public static Messages of(Reading reading, Layout layout, Payloads payloads, Consumer<Warning> warnings) {
        EntryDecoder entries = new EntryDecoder(reading, layout, null, warnings);
        return reading.format().isDebezium()
                ? new DebeziumMessages(reading, layout, entries, payloads)
                : new PlainMessages(reading, layout, entries, payloads);
    }

    /** Emits at least one entry, so that every record moves the offset on. */
    public final void decode(Message message, Origin origin, Consumer<Entry> out) {
        slots = null;
        byte[] raw = message.value != null ? message.value : requireNonNullElse(message.key, new byte[0]);
        List<Entry> decoded;
        try {
            if (raw.length > Reading.MOST_BYTES) {
                throw EntryDecoder.tooLarge();
            }
            decoded = decode(message, origin);
        } catch (BadRecord e) {
            decoded = List.of(entries.reject(slots, origin, e.reason(), raw));
        }
        decoded.forEach(out);
    }

    abstract List<Entry> decode(Message message, Origin origin);
}
