package io.annals.connectors.iceberg.history;

import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Validity;
import io.annals.core.timeline.HistoryRow;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/** The history's schema, and its rows as {@link HistoryRow}s. Columns are matched by name. */
public final class HistoryRows {
    private final Schema schema;
    private final int[] positions;

    /** For each column of the schema, its cell in the layout, or -1. */
    private final int[] sources;

    private final Type[] types;
    private final int[] keyPositions;
    private final Type[] keyTypes;
    private final int from;
    private final int to;
    private final int current;
    private final int versionId;
    private final @Nullable Long openEnd;
    private final RowBuilder builder = new RowBuilder();

    /** Converts to and from structs of the given schema, which may lack some of the layout's columns. */
    public HistoryRows(TableSchema tableSchema, Schema schema) {
        this.schema = schema;
        positions = tableSchema.columns().stream()
                .mapToInt(column -> position(schema, column.name()))
                .toArray();
        keyPositions = tableSchema.keyColumns().stream()
                .mapToInt(column -> position(schema, column.name()))
                .toArray();
        sources = schema.columns().stream()
                .mapToInt(column ->
                        tableSchema.columns().indexOf(tableSchema.struct().field(column.name())))
                .toArray();
        types = tableSchema.columns().stream().map(NestedField::type).toArray(Type[]::new);
        keyTypes = tableSchema.keyColumns().stream().map(NestedField::type).toArray(Type[]::new);
        Validity validity = tableSchema.validity();
        from = position(schema, validity == null ? null : validity.from());
        to = position(schema, validity == null ? null : validity.to());
        current = position(schema, validity == null ? null : validity.current());
        versionId = position(schema, validity == null ? null : validity.versionId());
        openEnd = validity == null ? null : Micros.orNull(validity.openEnd());
    }

    public static Schema schema(TableSchema tableSchema) {
        List<NestedField> fields = new ArrayList<>();
        for (NestedField column : tableSchema.columns()) {
            fields.add(tableSchema.keyColumns().contains(column) ? column.asRequired() : column);
        }
        Validity validity = tableSchema.validity();
        if (validity != null) {
            fields.add(NestedField.required(0, validity.from(), Types.TimestampType.withZone()));
            fields.add(NestedField.optional(0, validity.to(), Types.TimestampType.withZone()));
            if (validity.current() != null) {
                fields.add(NestedField.required(0, validity.current(), Types.BooleanType.get()));
            }
            if (validity.versionId() != null) {
                fields.add(NestedField.required(0, validity.versionId(), Types.StringType.get()));
            }
        }
        AtomicInteger ids = new AtomicInteger();
        StructType struct = TypeUtil.assignFreshIds(StructType.of(fields), ids::incrementAndGet)
                .asStructType();
        Set<Integer> identifiers = identifierNames(tableSchema).stream()
                .map(name -> struct.field(name).fieldId())
                .collect(Collectors.toSet());
        return new Schema(struct.fields(), identifiers);
    }

    /** The columns that identify a row, alone. */
    public static Schema identifiers(TableSchema tableSchema, Schema history) {
        return new Schema(identifierNames(tableSchema).stream()
                .map(history.asStruct()::field)
                .toList());
    }

    private static List<String> identifierNames(TableSchema tableSchema) {
        Validity validity = tableSchema.validity();
        return Stream.concat(
                        tableSchema.keyColumns().stream().map(NestedField::name),
                        validity == null ? Stream.empty() : Stream.of(validity.from()))
                .toList();
    }

    public Schema schema() {
        return schema;
    }

    /** The row with a cell for each of the schema's columns. */
    public byte[] cells(HistoryRow row) {
        Cells cell = new Cells(row.row());
        int next = 0;
        for (int position = 0; position < sources.length; position++) {
            if (sources[position] == next) {
                cell.next();
                builder.add(cell);
                next++;
            } else if (sources[position] >= 0) {
                builder.add(Cells.at(row.row(), sources[position]));
            } else if (position == from) {
                builder.add(row.start());
            } else if (position == to) {
                CellCodec.write(Types.LongType.get(), storedEnd(row), builder);
            } else if (position == current) {
                builder.add(row.isOpen() ? 1 : 0);
            } else {
                CellCodec.write(Types.StringType.get(), position == versionId ? versionId(row) : null, builder);
            }
        }
        return builder.build();
    }

    HistoryRow row(StructLike struct) {
        for (int i = 0; i < positions.length; i++) {
            CellCodec.write(types[i], struct.get(positions[i], Object.class), builder);
        }
        byte[] values = builder.build();
        RowIdentifier identity = removal(struct);
        return new HistoryRow(identity.key(), identity.start(), identity.end(), values);
    }

    /** What identifies a row. It needs no column but those of the key and the validity. */
    public RowIdentifier removal(StructLike struct) {
        for (int i = 0; i < keyPositions.length; i++) {
            CellCodec.write(keyTypes[i], struct.get(keyPositions[i], Object.class), builder);
        }
        long start = from < 0 ? HistoryRow.ALWAYS : struct.get(from, Long.class);
        return new RowIdentifier(Key.of(builder.build()), start, end(struct));
    }

    public boolean isOpen(byte[] cells) {
        Object end = to < 0 ? null : CellCodec.read(Types.LongType.get(), Cells.at(cells, to));
        return end == null || end.equals(openEnd);
    }

    private long end(StructLike struct) {
        Long end = to < 0 ? null : struct.get(to, Long.class);
        return end == null || end.equals(openEnd) ? Micros.NONE : end;
    }

    /** Whether the columns that follow from a row's key and period hold what Annals would have written. */
    boolean isConsistent(StructLike struct, HistoryRow row) {
        return (to < 0 || Objects.equals(struct.get(to, Long.class), storedEnd(row)))
                && (current < 0 || Objects.equals(struct.get(current, Boolean.class), row.isOpen()))
                && (versionId < 0 || versionId(row).equals(struct.get(versionId, String.class)));
    }

    private @Nullable Long storedEnd(HistoryRow row) {
        return row.isOpen() ? openEnd : Long.valueOf(row.end());
    }

    /** The first half of the SHA-256 of the key's cells, each behind its length, and the start. */
    private static String versionId(HistoryRow row) {
        byte[] key = row.key().row();
        ByteBuffer hashed =
                ByteBuffer.allocate(key.length + Long.BYTES).put(key).putLong(row.start());
        return HexFormat.of().formatHex(DigestUtils.sha256(hashed.array()), 0, 16);
    }

    private static int position(Schema schema, @Nullable String name) {
        return name == null ? -1 : schema.columns().indexOf(schema.asStruct().field(name));
    }
}
