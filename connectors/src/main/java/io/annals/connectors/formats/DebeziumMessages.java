package io.annals.connectors.formats;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.rows.Display;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Origin;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Debezium's change events, with or without their schemas. */
final class DebeziumMessages extends Messages {
    /** The field that a pipeline file can name to reach the event's {@code source} block. */
    private static final String SOURCE = "source";

    /** The block's name among a row's fields, one of which may be called source too. */
    private static final String SOURCE_BLOCK = "$source";

    private final Reading reading;
    private final Payloads payloads;
    private final DebeziumValues values;
    private final Map<Integer, Reading.Column> columns = new LinkedHashMap<>();
    private final Set<Integer> keySlots = new HashSet<>();
    private final Set<Integer> sourceSlots = new HashSet<>();
    private final boolean decodedBySchema;

    DebeziumMessages(Reading reading, Layout layout, EntryDecoder entries, Payloads payloads) {
        super(entries);
        this.reading = reading;
        this.payloads = payloads;
        this.values = new DebeziumValues(reading.debezium());
        this.decodedBySchema = reading.format().isAvro() && payloads != Payloads.JSON;
        reading.columns().forEach(column -> columns.put(entries.slot(column.name()), column));
        layout.keyColumns().forEach(column -> keySlots.add(entries.slot(column.name())));
        Stream.of(
                        Stream.ofNullable(reading.time()),
                        reading.sequence().stream(),
                        reading.columns().stream().map(Reading.Column::from))
                .flatMap(paths -> paths)
                .filter(path -> path.startsWith(SOURCE + "."))
                .forEach(path -> sourceSlots.add(entries.slot(path)));
        entries.fields().moveInnerFields(SOURCE, SOURCE_BLOCK);
    }

    @Override
    List<Entry> decode(Message message, Origin origin) {
        Object document = message.value() == null ? null : payloads.value(message);
        boolean wrapped = ConnectValues.isWrapped(document);
        Object payload = wrapped ? ConnectValues.unwrap(document, values) : document;
        if (payload == null || isControlMessage(payload)) {
            return List.of(Entry.trace(Entry.Kind.SKIPPED, origin));
        }
        if (!(payload instanceof Map<?, ?> event && event.get("op") instanceof String op)) {
            throw new BadRecord("the record is not a Debezium event: it has no 'op'. For flattened events, use"
                    + " 'format: json' with 'delete-when'.");
        }
        Entry.Kind kind = switch (op) {
            case "c", "u" -> Entry.Kind.CHANGE;
            case "r" -> Entry.Kind.SNAPSHOT_READ;
            case "d" -> Entry.Kind.DELETE;
            case "m" -> Entry.Kind.SKIPPED;
            case "t" ->
                throw new BadRecord("the source table was truncated at "
                        + Display.time(new DebeziumSource(event).time()) + ". To record that, load"
                        + " an empty extract: 'annals load PIPELINE empty.jsonl --extract TIME --allow-shrink'.");
            default ->
                throw BadRecord.of(requireNonNull(op), "is not an operation of Debezium's", "")
                        .in("op");
        };
        if (kind == Entry.Kind.SKIPPED) {
            return List.of(Entry.trace(kind, origin));
        }
        boolean typed = wrapped || decodedBySchema;
        DebeziumSource source = new DebeziumSource(event);
        Object key = message.key() == null ? null : payloads.key(message);
        Object keyFields = ConnectValues.isWrapped(key) ? ConnectValues.unwrap(key, values) : key;
        checkKey(keyFields);
        if (kind == Entry.Kind.DELETE) {
            Object[] fields = event.get("before") != null
                    ? read(event.get("before"), kind, event, typed)
                    : read(keyFields, kind, event, decodedBySchema || ConnectValues.isWrapped(key));
            return List.of(entry(kind, fields, source, message, origin));
        }
        List<Entry> decoded = new ArrayList<>();
        Object[] fields = read(event.get("after"), kind, event, typed);
        // Only where an event has a key does Debezium itself split a change of it into a delete and an insert.
        if (key == null && event.get("before") != null) {
            Object[] before = read(event.get("before"), Entry.Kind.DELETE, event, typed);
            if (!keySlots.stream().allMatch(slot -> Objects.deepEquals(before[slot], fields[slot]))) {
                decoded.add(entry(Entry.Kind.DELETE, before, source, message, origin));
            }
            slots = fields;
        }
        decoded.add(entry(kind, fields, source, message, origin));
        List<String> unsent = op.equals("c") ? unsent(fields) : List.of();
        if (!unsent.isEmpty()) {
            decoded.add(entries.reject(fields, origin, lostByKeyChange(unsent), requireNonNull(message.value())));
        }
        return decoded;
    }

    /** A heartbeat, the start or end of a transaction, or a change of schema. */
    static boolean isControlMessage(Object payload) {
        return payload instanceof Map<?, ?> message
                && !message.containsKey("op")
                && (message.keySet().equals(Set.of("ts_ms"))
                        || message.keySet().containsAll(List.of("status", "id", "event_count"))
                        || (message.get(SOURCE) instanceof Map
                                && (message.containsKey("ddl") || message.containsKey("tableChanges"))));
    }

    private void checkKey(@Nullable Object given) {
        for (int slot : keySlots) {
            String field = requireNonNull(columns.get(slot)).from();
            if (given instanceof Map<?, ?> key
                    && !sourceSlots.contains(slot)
                    && key.keySet().stream()
                            .noneMatch(name -> Fields.fold(name.toString()).equals(Fields.fold(field)))) {
                throw new BadRecord(
                        field + " is not part of the connector's key, " + key.keySet() + ", so deletes would"
                                + " not tell of it. Use that as 'key', or set the connector's message.key.columns.");
            }
        }
    }

    private Entry entry(
            Entry.Kind kind, @Nullable Object[] fields, DebeziumSource source, Message message, Origin origin) {
        boolean ownTime = reading.time() != null && (kind != Entry.Kind.DELETE || entries.hasTime(fields));
        long time = Reading.KAFKA_TIMESTAMP.equals(reading.time())
                ? EntryDecoder.kafkaTime(message.heard())
                : ownTime ? entries.time(fields) : source.time();
        boolean byLog = reading.sequence().isEmpty();
        byte[] order = byLog ? source.position(kind == Entry.Kind.SNAPSHOT_READ) : entries.sequence(fields);
        // The log outranks time only where it gives both times and order.
        boolean logDecides = byLog && reading.time() == null;
        boolean plain = kind == Entry.Kind.SNAPSHOT_READ && !(logDecides && source.hasPosition());
        Entry.Kind counted = entries.isDelete(fields) ? Entry.Kind.DELETE : plain ? Entry.Kind.CHANGE : kind;
        Entry entry = entries.change(counted, fields, origin, time, order, message.heard());
        return logDecides && kind != Entry.Kind.SNAPSHOT_READ ? entry.withLog(source.log()) : entry;
    }

    private @Nullable Object[] read(@Nullable Object image, Entry.Kind kind, Map<?, ?> event, boolean bySchema) {
        boolean delete = kind == Entry.Kind.DELETE;
        if (!(image instanceof Map<?, ?> row)) {
            throw new BadRecord("the event has no row in '" + (delete ? "before" : "after") + "'.");
        }
        Map<Object, @Nullable Object> record = new HashMap<>(row);
        record.replaceAll((name, value) -> values.isPlaceholder(value) ? RowDecoder.UNCHANGED : value);
        if (!sourceSlots.isEmpty()) {
            record.put(SOURCE_BLOCK, event.get(SOURCE));
        }
        Object[] fields = entries.fields().read(record);
        slots = fields;
        String connector = new DebeziumSource(event).connector();
        for (int slot = 0; slot < fields.length; slot++) {
            Object raw = fields[slot];
            Reading.Column column = columns.get(slot);
            if (sourceSlots.contains(slot) || raw == null || raw == Fields.ABSENT || raw == RowDecoder.UNCHANGED) {
                continue;
            }
            if (delete && !keySlots.contains(slot)) {
                fields[slot] = Fields.ABSENT; // Postgres fills these with defaults and zeros.
            } else if (column != null) {
                fields[slot] = values.of(raw, column, bySchema, connector);
            }
        }
        return fields;
    }

    private List<String> unsent(@Nullable Object[] fields) {
        return columns.entrySet().stream()
                .filter(column -> fields[column.getKey()] == RowDecoder.UNCHANGED)
                .map(column -> column.getValue().name())
                .toList();
    }

    private static String lostByKeyChange(List<String> columns) {
        return "the row's key changed, and the source did not send " + String.join(", ", columns) + " again. The change"
                + " is recorded with null there. Snapshot the row again, and set REPLICA IDENTITY FULL to prevent this.";
    }
}
