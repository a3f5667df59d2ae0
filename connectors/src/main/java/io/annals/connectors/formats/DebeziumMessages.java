package io.annals.connectors.formats;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.rows.Display;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Origin;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Debezium's change events, with or without their schemas. */
final class DebeziumMessages extends Messages {
    /** The field that a pipeline file can name to reach the event's {@code source} block. */
    private static final String SOURCE = "source";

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
    }

    @Override
    List<Entry> decode(Message message, Origin origin) {
        Object document = message.value() == null ? null : payloads.value(message.value());
        boolean wrapped = ConnectValues.isWrapped(document);
        Object payload = wrapped ? ConnectValues.unwrap(document, values) : document;
        if (payload == null) {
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
                        + Display.time(new DebeziumSource(event.get(SOURCE)).time()) + ". To record that, load"
                        + " an empty extract: 'annals load PIPELINE empty.jsonl --extract TIME --allow-shrink'.");
            default ->
                throw BadRecord.of(requireNonNull(op), "is not an operation of Debezium's", "")
                        .in("op");
        };
        if (kind == Entry.Kind.SKIPPED) {
            return List.of(Entry.trace(kind, origin));
        }
        Object[] fields = read(event, kind, message, wrapped || decodedBySchema);
        Entry entry = entry(kind, fields, new DebeziumSource(event.get(SOURCE)), message, origin);
        List<String> unsent = op.equals("c") ? unsent(fields) : List.of();
        return unsent.isEmpty()
                ? List.of(entry)
                : List.of(
                        entry,
                        entries.reject(fields, origin, lostByKeyChange(unsent), requireNonNull(message.value())));
    }

    private Entry entry(
            Entry.Kind kind, @Nullable Object[] fields, DebeziumSource source, Message message, Origin origin) {
        boolean ownTime = reading.time() != null && (kind != Entry.Kind.DELETE || entries.hasTime(fields));
        long time = Reading.KAFKA_TIMESTAMP.equals(reading.time())
                ? EntryDecoder.kafkaTime(message.heard())
                : ownTime ? entries.time(fields) : source.time();
        boolean byLog = reading.sequence().isEmpty();
        byte[] order = byLog ? source.position(kind == Entry.Kind.SNAPSHOT_READ) : entries.sequence(fields);
        // A read yields to the log only where the log also gives times and order.
        boolean plain = kind == Entry.Kind.SNAPSHOT_READ && !(byLog && reading.time() == null);
        Entry.Kind counted = entries.isDelete(fields) ? Entry.Kind.DELETE : plain ? Entry.Kind.CHANGE : kind;
        return entries.change(counted, fields, origin, time, order, message.heard());
    }

    private @Nullable Object[] read(Map<?, ?> event, Entry.Kind kind, Message message, boolean typed) {
        boolean delete = kind == Entry.Kind.DELETE;
        Object image = event.get(delete ? "before" : "after");
        boolean bySchema = typed;
        if (image == null && delete && message.key() != null) {
            image = payloads.key(message.key());
            bySchema = decodedBySchema || ConnectValues.isWrapped(image);
            image = ConnectValues.isWrapped(image) ? ConnectValues.unwrap(image, values) : image;
        }
        if (!(image instanceof Map<?, ?> row)) {
            throw new BadRecord("the event has no row in '" + (delete ? "before" : "after") + "'.");
        }
        Map<Object, @Nullable Object> record = new HashMap<>(row);
        if (!sourceSlots.isEmpty()) {
            record.put(SOURCE, event.get(SOURCE));
        }
        Object[] fields = entries.fields().read(record);
        slots = fields;
        String connector = new DebeziumSource(event.get(SOURCE)).connector();
        for (int slot = 0; slot < fields.length; slot++) {
            Object raw = fields[slot];
            Reading.Column column = columns.get(slot);
            if (sourceSlots.contains(slot) || raw == null || raw == Fields.ABSENT) {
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
