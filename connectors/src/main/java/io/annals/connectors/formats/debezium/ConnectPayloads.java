package io.annals.connectors.formats.debezium;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.record.DebeziumOptions;
import io.annals.connectors.formats.record.Fields;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.RecordFormat;
import io.annals.connectors.formats.record.WriterSchema;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.Limits;
import io.annals.core.row.Micros;
import io.annals.core.row.Names;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Takes off what Kafka Connect and Debezium put around values: the schema beside a JSON payload, and the text in which
 * MongoDB's documents come. It parses each record once, however often it is asked. Not safe for two threads at once.
 */
public final class ConnectPayloads implements Payloads {
    private static final Pattern WRAPPER_START = Pattern.compile("\\s*\\{\\s*\"schema\"");
    private static final int WRAPPER_START_BYTES = 32;

    private final Payloads base;
    private final DebeziumValues values;
    private final boolean events;
    private final boolean unwraps;
    private @Nullable Parsed value;
    private @Nullable Parsed key;

    /** The type of the _id of the MongoDB document that the parsed value has, if it has one. */
    private @Nullable String idType;

    /** A record's key or value, and the schema that has been applied to it. */
    private record Parsed(
            MessageDecoder.Message of,
            @Nullable Object payload,
            boolean wrapped,
            @Nullable WriterSchema schema) {
        @SuppressWarnings("ReferenceEquality") // It is the very record that was asked for last, or another.
        boolean isOf(MessageDecoder.Message message) {
            return of == message;
        }
    }

    public ConnectPayloads(InputOptions options, Payloads base) {
        this(
                base,
                options.debezium(),
                options.format().isDebezium(),
                options.format().isDebezium() || (options.format() == RecordFormat.JSON && !readsWrapper(options)));
    }

    /** For records of which nothing is known yet. */
    public ConnectPayloads(Payloads base) {
        this(base, DebeziumOptions.DEFAULTS, true, true);
    }

    private ConnectPayloads(Payloads base, DebeziumOptions settings, boolean events, boolean unwraps) {
        this.base = base;
        this.values = new DebeziumValues(settings);
        this.events = events;
        this.unwraps = unwraps;
    }

    /** Whether some JSON is a schema with a payload, which this would unwrap. */
    public boolean unwraps(byte[] json) {
        try {
            return unwraps
                    && looksWrapped(json)
                    && json.length <= Limits.MAX_RECORD_BYTES
                    && isWrapped(new MessageDecoder.Message(null, json, Micros.NONE));
        } catch (BadRecordException e) {
            return false;
        }
    }

    /** Whether it starts as Connect's converter starts one. It is quick, for all the JSON that does not. */
    private static boolean looksWrapped(byte[] json) {
        boolean plainStart = json.length > 2 && json[0] == '{' && json[1] == '"' && json[2] != 's';
        return !plainStart
                && WRAPPER_START
                        .matcher(new String(json, 0, Math.min(json.length, WRAPPER_START_BYTES), ISO_8859_1))
                        .lookingAt();
    }

    @Override
    public @Nullable Object value(MessageDecoder.Message message) {
        return parsedValue(message).payload;
    }

    @Override
    public @Nullable Object key(MessageDecoder.Message message) {
        return parsedKey(message).payload;
    }

    @Override
    public @Nullable WriterSchema schema(MessageDecoder.Message message) {
        return isParsed(message) ? parsedValue(message).schema : base.schema(message);
    }

    @Override
    public @Nullable Object[] slots(MessageDecoder.Message message, Fields fields) {
        return isParsed(message) ? Payloads.super.slots(message, fields) : base.slots(message, fields);
    }

    /** Whether the value came with Connect's schema beside it. */
    public boolean isWrapped(MessageDecoder.Message message) {
        return parsedValue(message).wrapped;
    }

    boolean isKeyWrapped(MessageDecoder.Message message) {
        return parsedKey(message).wrapped;
    }

    /** The type of the _id that an event of MongoDB's is about. A delete may have that only in its key. */
    @Nullable
    String idType(MessageDecoder.Message message) {
        parsedValue(message);
        return idType != null || message.key() == null
                ? idType
                : MongoEvents.idTypeOfKey(unwrap(message, base.key(message), null).payload);
    }

    private boolean isParsed(MessageDecoder.Message message) {
        return events
                || (value != null && value.isOf(message))
                || (unwraps && looksWrapped(requireNonNull(message.value())));
    }

    private Parsed parsedValue(MessageDecoder.Message message) {
        if (value == null || !value.isOf(message)) {
            Parsed parsed = unwrap(message, base.value(message), base.schema(message));
            MongoEvents.Parsed mongo = events && MongoEvents.isEvent(parsed.payload)
                    ? MongoEvents.withDocuments((Map<?, ?>) requireNonNull(parsed.payload))
                    : null;
            idType = mongo == null ? null : mongo.idType();
            value = mongo == null ? parsed : new Parsed(message, mongo.event(), parsed.wrapped, null);
        }
        return value;
    }

    private Parsed parsedKey(MessageDecoder.Message message) {
        if (key == null || !key.isOf(message)) {
            Parsed parsed = unwrap(message, base.key(message), null);
            key = events && message.value() != null && MongoEvents.isEvent(value(message))
                    ? new Parsed(message, MongoEvents.key(parsed.payload), parsed.wrapped, null)
                    : parsed;
        }
        return key;
    }

    private Parsed unwrap(MessageDecoder.Message message, @Nullable Object document, @Nullable WriterSchema own) {
        if (!unwraps
                || !(document instanceof Map<?, ?> wrapper
                        && wrapper.size() == 2
                        && wrapper.containsKey("schema")
                        && wrapper.containsKey("payload"))) {
            return new Parsed(message, document, false, own);
        }
        Object schema = wrapper.get("schema");
        return new Parsed(
                message,
                ConnectValues.apply(schema, wrapper.get("payload"), values),
                true,
                schema instanceof Map<?, ?> struct ? new WriterSchema.Connect(struct) : null);
    }

    /** A table may take the wrapper as its record, with columns such as {@code from: payload.id}. */
    private static boolean readsWrapper(InputOptions options) {
        List<String> fields = options.columns().stream()
                .filter(Column::isDeclared)
                .flatMap(column -> column.fields().stream())
                .map(Names::fold)
                .toList();
        return fields.stream().anyMatch(field -> field.startsWith("payload."))
                || (!options.addsColumns()
                        && fields.stream().allMatch(field -> field.matches("payload|schema(\\..*)?")));
    }
}
