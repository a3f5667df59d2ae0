package io.annals.connectors.formats.evolve;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.annals.connectors.formats.debezium.MessageParser;
import io.annals.connectors.formats.debezium.MongoEvents;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.InputRecord;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.SchemaTypes;
import io.annals.connectors.formats.record.WriterSchema;
import io.annals.connectors.formats.value.RecordMap;
import io.annals.connectors.formats.value.TimeOptions;
import io.annals.core.row.Names;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds the shapes of one input's records. Its methods throw {@link BadRecordException} for a record that cannot be parsed. */
public final class RecordShapes {
    private static final int MAX_REMEMBERED = 200;

    private final InputOptions options;
    private final MessageParser parser;
    private final Set<String> ignored;
    private final boolean flat;
    private final PrivateTraces.Finder traces;
    /** By a schema, or by a list of names. */
    private final Cache<Object, RecordShape> known = Caffeine.newBuilder()
            .maximumSize(MAX_REMEMBERED)
            .executor(Runnable::run)
            .build();

    /** For an input of changes, as opposed to the rows of an extract or a history. */
    public RecordShapes(InputOptions options, Payloads payloads) {
        this(options, new MessageParser(options, payloads, true), List.of());
    }

    /** The ignored fields are no data, and get no columns. */
    public RecordShapes(InputOptions options, MessageParser parser, List<String> ignored) {
        this.options = options;
        this.parser = parser;
        this.ignored = ignored.stream().map(Names::fold).collect(Collectors.toSet());
        this.flat = RecordShape.opened(options).isEmpty();
        this.traces = new PrivateTraces.Finder(options, Set.of());
    }

    /** What makes records of this input's messages. */
    public MessageParser parser() {
        return parser;
    }

    /** Equal shapes are mostly the same object. */
    public RecordShape of(InputRecord record) {
        Map<?, ?> row = row(record);
        if (row == null) {
            return RecordShape.NONE;
        }
        WriterSchema schema = record.schema();
        if (schema != null) {
            SchemaTypes wanted = hasFineInstants(record) ? SchemaTypes.LOSSLESS_WITH_NANOS : SchemaTypes.LOSSLESS;
            return known.get(
                    List.of(schema, wanted),
                    any -> typed(schema.types(wanted, parser.readsEvents()))
                            .withDefaults(schema.defaulted(parser.readsEvents())));
        }
        boolean complete = hasAllColumns(record);
        if (!flat) {
            return untyped(row, complete);
        }
        boolean deep = !options.privacy().isEmpty()
                && row.values().stream().anyMatch(value -> value instanceof Map || value instanceof List);
        return known.get(
                List.of(RecordMap.namesOf(row), complete, deep ? traces.in(row) : PrivateTraces.NONE),
                any -> untyped(row, complete));
    }

    /** The shape of rows whose fields have these Flink SQL types. */
    public RecordShape typed(Map<String, String> types) {
        return RecordShape.typed(options, withoutIgnored(types));
    }

    /** The shape of a row with no schema. It is complete if a field that it lacks is not in the source either. */
    public RecordShape untyped(Map<?, ?> row, boolean complete) {
        RecordShape shape = RecordShape.untyped(options, withoutIgnored(row));
        return complete ? shape.asComplete() : shape;
    }

    /** The fields of the row that a record is about, or null if it has none. */
    public @Nullable Map<?, ?> row(InputRecord record) {
        Object payload = record.value();
        if (parser.readsEvents()) {
            payload = payload instanceof Map<?, ?> event
                    ? event.get(event.get("after") == null ? "before" : "after")
                    : null;
        }
        return payload instanceof Map<?, ?> row ? row : null;
    }

    /** The names of the fields in a record's Kafka key. None if it has no key, or one that is a plain value. */
    public static List<String> keyFields(InputRecord record) {
        return record.key() instanceof Map<?, ?> fields ? RecordMap.namesOf(fields) : List.of();
    }

    /** SQL Server's datetimeoffset has seven decimals and Oracle's up to nine, and a schema does not say how many. */
    private boolean hasFineInstants(InputRecord record) {
        return parser.readsEvents()
                && options.times().precision() == TimeOptions.Precision.EXACT
                && record.value() instanceof Map<?, ?> event
                && event.get("source") instanceof Map<?, ?> source
                && ("sqlserver".equals(source.get("connector")) || "oracle".equals(source.get("connector")));
    }

    /** Debezium sends each column of a new row, be it null. A document has only the fields that it has. */
    private boolean hasAllColumns(InputRecord record) {
        return parser.readsEvents()
                && options.partial() == InputOptions.Partial.OFF
                && record.value() instanceof Map<?, ?> event
                && event.get("after") != null
                && !MongoEvents.isEvent(event);
    }

    private <K, V extends @Nullable Object> Map<K, V> withoutIgnored(Map<K, V> fields) {
        if (ignored.isEmpty()) {
            return fields;
        }
        Map<K, V> kept = new LinkedHashMap<>(fields);
        kept.keySet().removeIf(name -> ignored.contains(Names.fold(String.valueOf(name))));
        return kept;
    }
}
