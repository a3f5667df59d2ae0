package io.annals.connectors.iceberg.data;

import static java.util.Objects.requireNonNull;

import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.FieldMetrics;
import org.apache.iceberg.Schema;
import org.apache.iceberg.parquet.ParquetValueWriter;
import org.apache.iceberg.parquet.ParquetValueWriters;
import org.apache.iceberg.parquet.TripleWriter;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnWriteStore;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnWriter;
import org.apache.iceberg.shaded.org.apache.parquet.io.api.Binary;
import org.apache.iceberg.shaded.org.apache.parquet.schema.GroupType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.iceberg.shaded.org.apache.parquet.schema.Type.Repetition;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Hands rows of {@link Cells} to Parquet's columns, with no object made for a plain value. Parquet says how much of a
 * nested value is there by its definition level, and at which depth it repeats by its repetition level.
 */
final class CellWriter implements ParquetValueWriter<byte[]> {
    private final Field root;

    CellWriter(Schema schema, MessageType file) {
        root = new Field(schema.asStruct(), file, file, List.of());
    }

    @Override
    public void write(int repetition, byte[] row) {
        root.writeInside(new Cells(row), repetition);
    }

    /** Only a writer that wraps this one would ask. */
    @Override
    public List<TripleWriter<?>> columns() {
        return List.of();
    }

    @Override
    public void setColumnStore(ColumnWriteStore store) {
        root.leaves().forEach(leaf -> leaf.connect(store));
    }

    @Override
    public Stream<FieldMetrics<?>> metrics() {
        return root.leaves().flatMap(leaf -> leaf.stock == null ? Stream.empty() : leaf.stock.metrics());
    }

    static List<String> append(List<String> path, String name) {
        return Stream.concat(path.stream(), Stream.of(name)).toList();
    }

    /** A field at any depth. That of a list or a map has the element, or the key and the value, inside. */
    private static final class Field {
        private final Type type;
        private final Field[] inside;
        private final boolean required;
        private final int present;
        private final int repeats;
        private final @Nullable ColumnDescriptor column;
        private final @Nullable PrimitiveTypeName physical;

        /** Iceberg's writer, for the types that need its counts of NaNs or its encoding. */
        private final @Nullable ParquetValueWriter<Object> stock;

        private @Nullable ColumnWriter out;

        Field(
                Type type,
                org.apache.iceberg.shaded.org.apache.parquet.schema.Type stored,
                MessageType file,
                List<String> path) {
            String[] names = path.toArray(String[]::new);
            this.type = type;
            required = stored.isRepetition(Repetition.REQUIRED);
            present = path.isEmpty() ? 0 : file.getMaxDefinitionLevel(names);
            repeats = path.isEmpty() ? 0 : file.getMaxRepetitionLevel(names) + 1;
            column = type.isPrimitiveType() ? file.getColumnDescription(names) : null;
            physical = column == null ? null : column.getPrimitiveType().getPrimitiveTypeName();
            stock = column == null ? null : stock(type, column);
            inside = column == null ? fields(type, stored.asGroupType(), file, path) : new Field[0];
        }

        private static Field[] fields(Type type, GroupType stored, MessageType file, List<String> path) {
            GroupType group = type.isStructType() ? stored : stored.getType(0).asGroupType();
            List<String> above = type.isStructType() ? path : append(path, group.getName());
            return IntStream.range(0, group.getFieldCount())
                    .mapToObj(i -> new Field(
                            type.asNestedType().fields().get(i).type(),
                            group.getType(i),
                            file,
                            append(above, group.getFieldName(i))))
                    .toArray(Field[]::new);
        }

        @SuppressWarnings("unchecked") // Each is given values of its own type only.
        private static @Nullable ParquetValueWriter<Object> stock(Type type, ColumnDescriptor column) {
            ParquetValueWriter<?> writer = switch (column.getPrimitiveType().getPrimitiveTypeName()) {
                case FLOAT -> ParquetValueWriters.floats(column);
                case DOUBLE -> ParquetValueWriters.doubles(column);
                case FIXED_LEN_BYTE_ARRAY ->
                    type instanceof Types.DecimalType decimal
                            ? ParquetValueWriters.decimalAsFixed(column, decimal.precision(), decimal.scale())
                            : ParquetValueWriters.fixedBuffers(column);
                default -> null;
            };
            return (ParquetValueWriter<Object>) writer;
        }

        Stream<Field> leaves() {
            return column != null ? Stream.of(this) : Stream.of(inside).flatMap(Field::leaves);
        }

        void connect(ColumnWriteStore store) {
            out = store.getColumnWriter(column);
            if (stock != null) {
                stock.setColumnStore(store);
            }
        }

        void writeInside(Cells cells, int repetition) {
            for (Field field : inside) {
                cells.next();
                if (cells.hasValue()) {
                    field.write(cells, repetition);
                } else if (field.required) {
                    throw new IllegalArgumentException("A required " + field.type + " is null");
                } else {
                    field.writeNulls(repetition, field.present - 1);
                }
            }
        }

        private void write(Cells cell, int repetition) {
            if (out == null) {
                writeNested(cell.inner(), repetition);
            } else if (physical == PrimitiveTypeName.BINARY) {
                out.write(Binary.fromReusedByteArray(cell.array(), cell.offset(), cell.length()), repetition, present);
            } else if (physical == PrimitiveTypeName.INT64) {
                out.write(CellCodec.number(cell), repetition, present);
            } else if (physical == PrimitiveTypeName.INT32) {
                out.write(Math.toIntExact(CellCodec.number(cell)), repetition, present);
            } else if (physical == PrimitiveTypeName.BOOLEAN) {
                out.write(CellCodec.number(cell) != 0, repetition, present);
            } else {
                requireNonNull(stock).write(repetition, CellCodec.read(type, cell));
            }
        }

        private void writeNested(Cells cells, int repetition) {
            if (type.isStructType() || cells.hasNext()) {
                writeInside(cells, repetition);
            } else {
                writeNulls(repetition, present);
            }
            while (!type.isStructType() && cells.hasNext()) {
                writeInside(cells, repeats);
            }
        }

        private void writeNulls(int repetition, int definition) {
            if (out != null) {
                out.writeNull(repetition, definition);
            }
            for (Field field : inside) {
                field.writeNulls(repetition, definition);
            }
        }
    }
}
