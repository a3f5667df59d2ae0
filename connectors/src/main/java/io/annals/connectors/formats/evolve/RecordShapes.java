package io.annals.connectors.formats.evolve;

import io.annals.connectors.formats.debezium.ConnectPayloads;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.SchemaTypes;
import io.annals.connectors.formats.record.WriterSchema;
import io.annals.connectors.formats.value.Limits;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Finds the shapes and the keys of Kafka's records. */
public final class RecordShapes {
    private static final int MAX_REMEMBERED = 200;

    private final InputOptions options;
    private final ConnectPayloads payloads;
    private final boolean flat;
    private final PrivateTraces.Finder traces;

    /** By a schema, or by a list of names. */
    private final Map<Object, RecordShape> known = new HashMap<>();

    public RecordShapes(InputOptions options, Payloads payloads) {
        this.options = options;
        this.payloads = new ConnectPayloads(options, payloads);
        this.flat = RecordShape.opened(options).isEmpty();
        this.traces = new PrivateTraces.Finder(options, Set.of());
    }

    /** A decoder that reads through these does not parse a record again. */
    public ConnectPayloads payloads() {
        return payloads;
    }

    /** Equal shapes are mostly the same object. Throws {@link BadRecordException}. */
    public RecordShape of(MessageDecoder.Message message) {
        Map<?, ?> row = row(message);
        if (row == null) {
            return RecordShape.NONE;
        }
        WriterSchema schema = payloads.schema(message);
        if (schema != null) {
            return remembered(
                    schema,
                    () -> RecordShape.typed(
                            options,
                            schema.types(SchemaTypes.LOSSLESS, options.format().isDebezium())));
        }
        boolean complete = hasAllColumns(message);
        Supplier<RecordShape> shape =
                () -> complete ? RecordShape.untyped(options, row).asComplete() : RecordShape.untyped(options, row);
        if (!flat) {
            return shape.get();
        }
        boolean deep = !options.privacy().isEmpty()
                && row.values().stream().anyMatch(value -> value instanceof Map || value instanceof List);
        return remembered(
                List.of(List.copyOf(row.keySet()), complete, deep ? traces.in(row) : PrivateTraces.NONE), shape);
    }

    /** Debezium sends each column of a new row, be it null. A document has only the fields that it has. */
    private boolean hasAllColumns(MessageDecoder.Message message) {
        return options.format().isDebezium()
                && options.partial() == InputOptions.Partial.OFF
                && payloads.value(message) instanceof Map<?, ?> event
                && event.get("after") != null
                && !(event.get("source") instanceof Map<?, ?> source && "mongodb".equals(source.get("connector")));
    }

    /** The fields of the row that a record is about, or null if it has none. */
    public @Nullable Map<?, ?> row(MessageDecoder.Message message) {
        if (message.value() == null) {
            return null;
        } else if (message.value().length > Limits.MAX_RECORD_BYTES) {
            throw Limits.tooLarge();
        }
        Object payload = payloads.value(message);
        if (!options.format().isDebezium()) {
            return payload instanceof Map<?, ?> row ? row : null;
        }
        return payload instanceof Map<?, ?> event
                        && event.get(event.get("after") == null ? "before" : "after") instanceof Map<?, ?> row
                ? row
                : null;
    }

    /** The names of the fields in a record's Kafka key. None if it has no key, or one that is a plain value. */
    public List<String> keyFields(MessageDecoder.Message message) {
        return message.key() != null && payloads.key(message) instanceof Map<?, ?> fields
                ? fields.keySet().stream().map(String::valueOf).toList()
                : List.of();
    }

    private RecordShape remembered(Object by, Supplier<RecordShape> shape) {
        if (known.size() >= MAX_REMEMBERED) {
            known.clear();
        }
        return known.computeIfAbsent(by, any -> shape.get());
    }
}
