package io.annals.connectors.iceberg.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Micros;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/** The journal's schema, and its rows as {@link JournalEntry entries}. */
public final class JournalRows {
    static final String NOTE = "note";

    private static final String DATA = "row_data";
    private static final Type NAMES = Types.ListType.ofRequired(0, Types.StringType.get());

    private final StructType columns;

    private final Map<String, byte[]> texts = new HashMap<>();
    private final RowBuilder row = new RowBuilder();

    public JournalRows(TableSchema tableSchema) {
        columns = tableSchema.struct();
    }

    public static Schema schema(StructType columns) {
        Type time = Types.TimestampType.withZone();
        Type text = Types.StringType.get();

        AtomicInteger ids = new AtomicInteger();
        StructType struct = StructType.of(
                NestedField.required(0, "kind", text),
                NestedField.required(0, "epoch", Types.LongType.get()),
                NestedField.optional(0, "load_number", Types.IntegerType.get()),
                NestedField.required(0, "recorded_at", time),
                NestedField.required(0, "source", text),
                NestedField.required(0, "source_partition", Types.IntegerType.get()),
                NestedField.required(0, "source_offset", Types.LongType.get()),
                NestedField.optional(0, "changed_at", time),
                NestedField.optional(0, "stated_end", time),
                NestedField.optional(0, "sequence_key", Types.BinaryType.get()),
                NestedField.optional(0, "absent_columns", NAMES),
                NestedField.optional(0, "dropped_columns", NAMES),
                NestedField.optional(0, NOTE, text),
                NestedField.optional(0, "raw_text", text),
                NestedField.optional(0, DATA, columns),
                NestedField.optional(0, "source_log", text));
        return new Schema(TypeUtil.assignFreshIds(struct, ids::incrementAndGet)
                .asStructType()
                .fields());
    }

    public static StructType columns(Schema journal) {
        return journal.asStruct().field(DATA).type().asStructType();
    }

    /** The projection of the key's columns, in the key's order. */
    public static Schema keyOnly(Schema journal, TableSchema tableSchema) {
        StructType key = StructType.of(tableSchema.keyColumns().stream()
                .map(column -> columns(journal).field(column.name()))
                .toList());
        return new Schema(NestedField.optional(journal.asStruct().field(DATA).fieldId(), DATA, key));
    }

    /** The entry with a cell for each column of the schema. */
    public byte[] cells(JournalEntry entry) {
        Origin origin = entry.origin();
        byte[] values = entry.row();
        row.add(texts.computeIfAbsent(entry.kind().label(), JournalRows::bytes));
        row.add(origin.epoch());
        addUnless(0, origin.load());
        row.add(origin.recordedAt());
        row.add(texts.computeIfAbsent(origin.source(), JournalRows::bytes));
        row.add(origin.partition());
        row.add(origin.position());
        addUnless(Micros.NONE, entry.time());
        addUnless(Micros.NONE, entry.until());
        addOrNull(entry.sequence().length == 0 ? null : entry.sequence());
        boolean whole = values == null || Cells.isWhole(values);
        CellCodec.write(NAMES, whole ? null : names(requireNonNull(values), Cells::isAbsent), row);
        CellCodec.write(NAMES, whole ? null : names(requireNonNull(values), Cells::isDropped), row);
        addOrNull(entry.note() == null ? null : bytes(entry.note()));
        addOrNull(entry.raw() == null ? null : bytes(entry.raw()));
        addOrNull(values);
        addOrNull(entry.log() == null ? null : texts.computeIfAbsent(entry.log(), JournalRows::bytes));
        return row.build();
    }

    public JournalEntry entry(StructLike struct) {
        Origin origin = new Origin(
                struct.get(1, Long.class),
                requireNonNullElse(struct.get(2, Integer.class), 0),
                struct.get(4, String.class),
                struct.get(5, Integer.class),
                struct.get(6, Long.class),
                struct.get(3, Long.class));
        ByteBuffer sequence = struct.get(9, ByteBuffer.class);
        return new JournalEntry(
                JournalEntry.Kind.ofLabel(struct.get(0, String.class)),
                origin,
                requireNonNullElse(struct.get(7, Long.class), Micros.NONE),
                requireNonNullElse(struct.get(8, Long.class), Micros.NONE),
                sequence == null ? JournalEntry.NO_SEQUENCE : ByteBuffers.toByteArray(sequence),
                struct.get(15, String.class),
                values(struct),
                struct.get(12, String.class),
                struct.get(13, String.class));
    }

    private byte @Nullable [] values(StructLike struct) {
        StructLike data = struct.get(14, StructLike.class);
        if (data == null) {
            return null;
        }
        List<?> absent = (List<?>) struct.get(10, Object.class);
        List<?> dropped = (List<?>) struct.get(11, Object.class);
        List<NestedField> fields = columns.fields();
        for (int i = 0; i < fields.size(); i++) {
            NestedField column = fields.get(i);
            if (absent != null && absent.contains(column.name())) {
                row.addAbsent();
            } else if (dropped != null && dropped.contains(column.name())) {
                row.addDropped();
            } else {
                CellCodec.write(column.type(), data.get(i, Object.class), row);
            }
        }
        return row.build();
    }

    private @Nullable List<String> names(byte[] values, Predicate<Cells> which) {
        List<String> names = new ArrayList<>();
        Cells cell = new Cells(values);
        for (NestedField column : columns.fields()) {
            cell.next();
            if (which.test(cell)) {
                names.add(column.name());
            }
        }
        return names.isEmpty() ? null : names;
    }

    private void addUnless(long none, long value) {
        if (value == none) {
            row.addNull();
        } else {
            row.add(value);
        }
    }

    private void addOrNull(byte @Nullable [] value) {
        if (value == null) {
            row.addNull();
        } else {
            row.add(value);
        }
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
