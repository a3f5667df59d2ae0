package io.annals.connectors.formats.record;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Limits;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Decodes the records of a topic, or the lines of a file, into entries. Bad ones become rejects. */
public abstract class MessageDecoder {
    /** A record. {@code heard} is its Kafka timestamp, or the time of its load. */
    public record Message(byte @Nullable [] key, byte @Nullable [] value, long heard, String topic, Headers headers) {
        /** A line of a file. */
        public Message(byte @Nullable [] key, byte @Nullable [] value, long heard) {
            this(key, value, heard, "", name -> null);
        }

        /** Its value or, for a tombstone, its key. */
        public byte[] bytes() {
            return value != null ? value : requireNonNullElse(key, new byte[0]);
        }
    }

    /** Looks a record's headers up by name. */
    public interface Headers {
        byte @Nullable [] last(String name);
    }

    public final EntryDecoder entries;
    /** The fields of the record being decoded, once they are known, so that a reject can have its key. */
    public @Nullable Object @Nullable [] slots;

    protected final Payloads payloads;

    public MessageDecoder(EntryDecoder entries, Payloads payloads) {
        this.payloads = payloads;
        this.entries = entries;
    }

    /** Emits at least one entry, so that every record moves the offset on. */
    public final void decode(Message message, Origin origin, Consumer<Decoded> out) {
        slots = null;

        List<Decoded> decoded;
        try {
            if (message.bytes().length > Limits.MAX_RECORD_BYTES) {
                throw Limits.tooLarge();
            }
            decoded = decode(message, origin);
        } catch (BadRecordException e) {
            decoded = List.of(reject(slots, message, origin, e));
        } catch (RefusedRecordException e) {
            throw e.at(origin.place());
        }
        decoded.forEach(out);
    }

    public final Decoded.Reject reject(
            @Nullable Object @Nullable [] fields, Message message, Origin origin, BadRecordException problem) {
        return entries.reject(
                fields,
                origin,
                problem,
                message.bytes(),
                () -> message.value != null
                        ? payloads.value(message)
                        : message.key != null ? payloads.key(message) : null);
    }

    protected abstract List<Decoded> decode(Message message, Origin origin);
}
