package io.annals.connectors.formats;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.connectors.rows.Codec;
import io.annals.connectors.rows.Display;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Key;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Micros;
import io.annals.connectors.rows.Origin;
import io.annals.connectors.rows.RowBuilder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Turns a record's fields into journal entries. Methods throw {@link BadRecord} for what cannot be one. */
public final class EntryDecoder {
    private static final int MOST_RAW_BYTES = 64 << 10;

    private record Ordering(String field, int slot, Type type, Converters.Converter converter) {}

    private record DeleteMark(String field, int slot, Set<String> values, Set<String> loosely) {}

    private final Reading reading;
    private final Consumer<Warning> warnings;
    private final Fields fields;
    private final RowDecoder rows;
    private final TimeReader times;
    private final int timeSlot;
    private final int untilSlot;
    private final List<Ordering> sequence = new ArrayList<>();
    private final List<DeleteMark> deleteMarks = new ArrayList<>();
    private final RowBuilder builder = new RowBuilder();

    /** The decimal mark is that of a CSV file, or null for any other input. */
    public EntryDecoder(Reading reading, Layout layout, @Nullable Character decimalMark, Consumer<Warning> warnings) {
        this.reading = reading;
        this.warnings = warnings;
        Consumer<String> undeclared = field -> warnings.accept(Warning.leftOut(field));
        fields = new Fields(undeclared);
        times = new TimeReader(reading.times());
        Converters converters = new Converters(times, decimalMark, undeclared);
        rows = new RowDecoder(reading, layout, fields, converters);
        timeSlot = reading.time() == null ? -1 : slot(reading.time());
        untilSlot = reading.until() == null ? -1 : slot(reading.until());
        for (String field : reading.sequence()) {
            LogicalType type = Reading.columnOf(reading.columns(), field)
                    .map(column -> column.type().copy(true))
                    .orElse(new BigIntType());
            Type stored = ColumnTypes.stored(type);
            sequence.add(new Ordering(field, slot(field), stored, converters.of(field, type, stored)));
        }
        reading.deleteWhen()
                .forEach((field, values) -> deleteMarks.add(new DeleteMark(
                        field,
                        slot(field),
                        values,
                        values.stream().map(EntryDecoder::loosely).collect(Collectors.toSet()))));
    }

    public Fields fields() {
        return fields;
    }

    /** The slot of a field that a setting names. It must be asked for before the first record is read. */
    public int slot(String field) {
        return fields.slot(Reading.columnOf(reading.columns(), field)
                .map(Reading.Column::from)
                .orElse(field));
    }

    /** A change or a delete. {@code heard} is the record's Kafka timestamp, or the time of its load. */
    public Entry change(@Nullable Object[] slots, Origin origin, long heard) {
        long time = Reading.KAFKA_TIMESTAMP.equals(reading.time()) ? kafkaTime(heard) : time(slots);
        return change(
                isDelete(slots) ? Entry.Kind.DELETE : Entry.Kind.CHANGE, slots, origin, time, sequence(slots), heard);
    }

    /** As above, where the format knows the kind, the time and the sequence. */
    Entry change(Entry.Kind kind, @Nullable Object[] slots, Origin origin, long time, byte[] order, long heard) {
        reading.checkTime(time, heard);
        if (kind.isGone()) {
            return new Entry(kind, origin, time, Micros.NONE, order, null, rows.keyRow(slots), null, null);
        }
        long until = untilSlot < 0 ? Micros.NONE : end(slots, untilSlot, requireNonNull(reading.until()));
        if (until <= time) {
            throw new BadRecord(reading.until() + " is not after the start, " + Display.time(time) + ".");
        }
        return new Entry(kind, origin, time, until, order, null, rows.row(slots, reading.partial()), null, null);
    }

    /** A row of an extract, or null if it is marked as deleted, and so is not part of the extract. */
    public @Nullable Entry extracted(@Nullable Object[] slots, Origin origin, long time) {
        return isDelete(slots)
                ? null
                : Entry.of(Entry.Kind.EXTRACT_ROW, origin, time, rows.row(slots, Reading.Partial.OFF));
    }

    /** An existing version as its start and, if it has one, its end. An empty version is nothing. */
    public List<Entry> version(@Nullable Object[] slots, Origin origin, String from, String to) {
        long start = time(slots, slot(from), from);
        long end = end(slots, slot(to), to);
        reading.checkTime(start, origin.recordedAt());
        if (end < start) {
            throw new BadRecord(to + " is before " + from + ".");
        } else if (end == start) {
            return List.of();
        } else if (isDelete(slots)) {
            return List.of(Entry.of(Entry.Kind.VERSION_END, origin, start, rows.keyRow(slots)));
        }
        byte[] row = rows.row(slots, Reading.Partial.OFF);
        Entry version = new Entry(Entry.Kind.VERSION, origin, start, end, Entry.NO_SEQUENCE, null, row, null, null);
        return end == Micros.NONE
                ? List.of(version)
                : List.of(version, Entry.of(Entry.Kind.VERSION_END, origin, end, rows.keyRow(slots)));
    }

    /** A bad record, with its key if the slots hold one that can be read. */
    public Entry reject(@Nullable Object @Nullable [] slots, Origin origin, String reason, byte[] raw) {
        byte[] key;
        try {
            key = slots == null ? null : rows.keyRow(slots);
        } catch (BadRecord e) {
            key = null;
        }
        return Entry.of(Entry.Kind.REJECT, origin, Micros.NONE, key)
                .withNote(reason)
                .withRaw(text(raw));
    }

    public void notePresent(@Nullable Object[] slots, Set<String> present) {
        rows.notePresent(slots, present);
    }

    public static BadRecord tooLarge() {
        return new BadRecord("the record is larger than " + (Reading.MOST_BYTES >> 20) + " MiB.");
    }

    boolean isDelete(@Nullable Object[] slots) {
        for (DeleteMark mark : deleteMarks) {
            Object value = slots[mark.slot];
            String text = value == null || value == Fields.ABSENT ? null : value.toString();
            if (text != null && mark.values.contains(text)) {
                return true;
            } else if (text != null && mark.loosely.contains(loosely(text))) {
                warnings.accept(new Warning(
                        "these values are close to those in 'delete-when', but are not deletes",
                        mark.field + "=" + text));
            }
        }
        return false;
    }

    private static String loosely(String text) {
        String folded = Fields.fold(text);
        return Converters.TRUE.contains(folded) ? "true" : folded;
    }

    boolean hasTime(@Nullable Object[] slots) {
        return timeSlot >= 0 && slots[timeSlot] != null && slots[timeSlot] != Fields.ABSENT;
    }

    long time(@Nullable Object[] slots) {
        return time(slots, timeSlot, requireNonNull(reading.time()));
    }

    byte[] sequence(@Nullable Object[] slots) {
        if (sequence.isEmpty()) {
            return Entry.NO_SEQUENCE;
        }
        builder.reset();
        for (Ordering part : sequence) {
            try {
                Object raw = slots[part.slot];
                Codec.write(part.type, part.converter.convert(raw == Fields.ABSENT ? null : raw), builder);
            } catch (BadRecord e) {
                throw e.in(part.field);
            }
        }
        return Key.of(builder.build()).bytes();
    }

    static long kafkaTime(long heard) {
        if (heard == Micros.NONE) {
            throw new BadRecord("the record has no Kafka timestamp to take its time from.");
        }
        return heard;
    }

    private long time(@Nullable Object[] slots, int slot, String field) {
        Object raw = slots[slot];
        if (raw == null || raw == Fields.ABSENT) {
            throw new BadRecord(field + " is " + (raw == null ? "null" : "missing") + ", but it holds the time.");
        }
        try {
            return times.micros(raw);
        } catch (BadRecord e) {
            throw e.in(field);
        }
    }

    private long end(@Nullable Object[] slots, int slot, String field) {
        Object raw = slots[slot];
        try {
            return raw == null || raw == Fields.ABSENT || "".equals(raw)
                    ? Micros.NONE
                    : times.end(raw, reading.openEnd());
        } catch (BadRecord e) {
            throw e.in(field);
        }
    }

    /** The start of a record as text. What is not UTF-8 is kept as base64, so that nothing is lost. */
    private static String text(byte[] raw) {
        int length = Math.min(raw.length, MOST_RAW_BYTES);
        while (length > 0 && length < raw.length && (raw[length] & 0xC0) == 0x80) {
            length--;
        }
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(raw, 0, length)).toString();
        } catch (CharacterCodingException e) {
            byte[] start = Arrays.copyOf(raw, Math.min(raw.length, MOST_RAW_BYTES / 4 * 3 - 6));
            return "base64:" + Base64.getEncoder().encodeToString(start);
        }
    }
}
