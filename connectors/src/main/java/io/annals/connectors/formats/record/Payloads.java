package io.annals.connectors.formats.record;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.json.JsonValues;
import io.annals.connectors.formats.value.BadRecordException;
import org.jspecify.annotations.Nullable;

/** Parses a message's key or value, which it must have, into raw values. */
public interface Payloads {
    /** A raw value, and the schema of that very value if it has one. */
    record Datum(@Nullable Object value, @Nullable WriterSchema schema) {}

    Payloads JSON = new Payloads() {
        @Override
        public Datum value(Message message) {
            return new Datum(JsonValues.parse(requireNonNull(message.value())), null);
        }

        /** A key that is not an object or a quoted string is its text: 007 stays 007. */
        @Override
        public @Nullable Object key(Message message) {
            byte[] bytes = requireNonNull(message.key());
            if (bytes.length > 0 && (bytes[0] == '{' || bytes[0] == '"')) {
                return JsonValues.parse(bytes);
            }
            return JsonValues.utf8(bytes, bytes.length)
                    .orElseThrow(() -> new BadRecordException("the record's key is neither JSON nor text."));
        }
    };

    Datum value(Message message);

    @Nullable
    Object key(Message message);
}
