package io.annals.connectors.formats;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns the bytes of a record's key or value into raw values. */
public interface Payloads {
    Payloads JSON = new Payloads() {
        @Override
        public @Nullable Object value(byte[] bytes) {
            return JsonValues.parse(bytes);
        }

        /** A key that is not an object or a quoted string is its text: 007 stays 007. */
        @Override
        public @Nullable Object key(byte[] bytes) {
            if (bytes.length > 0 && (bytes[0] == '{' || bytes[0] == '"')) {
                return JsonValues.parse(bytes);
            }
            try {
                return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            } catch (CharacterCodingException e) {
                throw new BadRecord("the record's key is neither JSON nor text.");
            }
        }

        @Override
        public @Nullable Object[] slots(byte[] bytes, Fields fields) {
            return fields.readJson(bytes);
        }
    };

    @Nullable
    Object value(byte[] bytes);

    @Nullable
    Object key(byte[] bytes);

    /** The wanted fields of a value, which must be a record. */
    default @Nullable Object[] slots(byte[] bytes, Fields fields) {
        if (!(value(bytes) instanceof Map<?, ?> record)) {
            throw new BadRecord("the value is not a record with fields.");
        }
        return fields.read(record);
    }
}
