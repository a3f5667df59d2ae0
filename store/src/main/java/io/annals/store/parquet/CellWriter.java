package io.annals.store.parquet;

import static java.util.Objects.requireNonNull;

import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.FieldMetrics;
import org.apache.iceberg.Schema;
import org.apache.iceberg.shaded.org.apache.parquet.schema.GroupType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.iceberg.shaded.org.apache.parquet.schema.Type.Repetition;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DecimalUtil;
import org.jspecify.annotations.Nullable;

/**
 * Hands rows of {@link Cells} to Parquet's columns, with no object made for a plain value. Parquet says how much of a nested
 * value is there by its definition level, and at which depth it repeats by its repetition level.
 */
final class CellWriter {
    private final Field root;
    private final List<Field> leaves;

    CellWriter(Schema schema, MessageType file) {
        root = new Field(schema.asStruct(), file, file, List.of());
        leaves = root.leaves().toList();
    }

    /** The buffers must be in the order of the file's columns. */
    void connect(List<ColumnBuffer> columns) {
        for (int i = 0; i < leaves.size(); i++) {
            leaves.get(i).out = columns.get(i);
        }
    }

    void write(byte[] row) {
        root.writeInside(new Cells(row), 0);
    }

    /** Iceberg wants NaNs counted, and bounds without them, which Parquet's statistics do not give. */
    Stream<FieldMetrics<?>> metrics() {
        return leaves.stream().flatMap(leaf -> Stream.ofNullable(leaf.floats)).map(FloatMetrics::build);
    }

    /** A field at any depth. Inside a list is its element, and inside a map are its key and its value. */
    private static final class Field {
        private final Type type;
        private final Field[] inside;
        private final boolean required;
        private final boolean struct;
        private final int present;
        private final int repeats;
        private final @Nullable PrimitiveTypeName physical;
        private final @Nullable FloatMetrics floats;
        private @Nullable ColumnBuffer out;

        Field(
                Type type,
                org.apache.iceberg.shaded.org.apache.parquet.schema.Type stored,
                MessageType file,
                List<String> path) {
            String[] names = path.toArray(String[]::new);
            this.type = type;
            required = stored.isRepetition(Repetition.REQUIRED);
            struct = type.isStructType();
            present = path.isEmpty() ? 0 : file.getMaxDefinitionLevel(names);
            repeats = path.isEmpty() ? 0 : file.getMaxRepetitionLevel(names) + 1;
            physical = stored.isPrimitive() ? stored.asPrimitiveType().getPrimitiveTypeName() : null;
            floats = physical == PrimitiveTypeName.FLOAT || physical == PrimitiveTypeName.DOUBLE
                    ? new FloatMetrics(stored.getId().intValue(), type)
                    : null;
            inside = physical == null ? fields(type, stored.asGroupType(), file, path) : new Field[0];
        }

        private static Field[] fields(Type type, GroupType stored, MessageType file, List<String> path) {
            GroupType group = type.isStructType() ? stored : stored.getType(0).asGroupType();
            List<String> above = type.isStructType() ? path : CellReader.append(path, group.getName());
            Field[] fields = new Field[group.getFieldCount()];
            for (int i = 0; i < fields.length; i++) {
                Type inner = type.asNestedType().fields().get(i).type();
                fields[i] = new Field(inner, group.getType(i), file, CellReader.append(above, group.getFieldName(i)));
            }
            return fields;
        }

        Stream<Field> leaves() {
            return physical != null ? Stream.of(this) : Stream.of(inside).flatMap(Field::leaves);
        }

        void writeInside(Cells cells, int repetition) {
            for (Field field : inside) {
                cells.next();
                if (!cells.hasValue()) {
                    field.writeNull(repetition);
                } else if (field.out == null) {
                    field.writeNested(cells.inner(), repetition);
                } else {
                    field.write(cells, field.out.add(repetition, field.present));
                }
            }
        }

        private void write(Cells cell, PlainValues values) {
            if (physical == PrimitiveTypeName.BINARY) {
                values.add(cell.array(), cell.offset(), cell.length());
            } else if (physical == PrimitiveTypeName.INT32) {
                int fitting = Math.toIntExact(CellCodec.number(cell));
                values.add(fitting);
            } else if (physical == PrimitiveTypeName.INT64 || physical == PrimitiveTypeName.BOOLEAN) {
                values.add(CellCodec.number(cell));
            } else {
                writeOther(cell, values);
            }
        }

        private void writeOther(Cells cell, PlainValues values) {
            Object value = requireNonNull(CellCodec.read(type, cell));
            if (floats != null) {
                floats.add((Number) value);
                values.add(
                        value instanceof Float single
                                ? Float.floatToIntBits(single)
                                : Double.doubleToLongBits((Double) value));
                return;
            }
            byte[] fixed = type instanceof Types.DecimalType decimal
                    ? DecimalUtil.toReusedFixLengthBytes(
                            decimal.precision(), decimal.scale(), (BigDecimal) value, new byte[values.width()])
                    : cell.copy();
            if (fixed.length != values.width()) {
                throw new IllegalArgumentException(fixed.length + " bytes are no " + type);
            }
            values.add(fixed, 0, fixed.length);
        }

        private void writeNested(Cells cells, int repetition) {
            if (struct || cells.hasNext()) {
                writeInside(cells, repetition);
            } else {
                writeNulls(repetition, present);
            }
            while (!struct && cells.hasNext()) {
                writeInside(cells, repeats);
            }
        }

        private void writeNull(int repetition) {
            if (required) {
                throw new IllegalArgumentException("A required " + type + " is null");
            }
            writeNulls(repetition, present - 1);
        }

        private void writeNulls(int repetition, int definition) {
            if (out != null) {
                out.add(repetition, definition);
                if (floats != null) {
                    floats.addNull();
                }
                return;
            }
            for (Field field : inside) {
                field.writeNulls(repetition, definition);
            }
        }
    }
}
