package io.annals.store.parquet;

import static java.util.Objects.requireNonNull;

import io.annals.core.problem.UserException;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.RowBuilder;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnReadStore;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnReader;
import org.apache.iceberg.shaded.org.apache.parquet.schema.GroupType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/**
 * Makes rows of {@link Cells} from Parquet's columns: the reverse of {@link CellWriter}. Fields are matched by id, one
 * that the file lacks is null, and a type that has been widened since needs no conversion.
 */
public final class CellReader {
    private final MessageType file;
    private final Field root;

    public CellReader(Schema projection, MessageType file) {
        this.file = file;
        this.root = new Field(projection.asStruct(), file, List.of());
    }

    /** The file's columns that the projection needs. */
    public List<ColumnDescriptor> columns() {
        return root.leaves.stream().map(leaf -> requireNonNull(leaf.column)).toList();
    }

    public void connect(ColumnReadStore store) {
        root.leaves.forEach(leaf -> leaf.in = store.getColumnReader(leaf.column));
    }

    public byte[] read() {
        root.readInside();
        return root.inner.build();
    }

    static List<String> append(List<String> path, String name) {
        return Stream.concat(path.stream(), Stream.of(name)).toList();
    }

    public static void addBytes(Type type, ByteBuffer value, RowBuilder out) {
        if (type.typeId() == Type.TypeID.DECIMAL) {
            out.add(new BigInteger(ByteBuffers.toByteArray(value)));
        } else if (value.hasArray()) {
            out.add(value.array(), value.arrayOffset() + value.position(), value.remaining());
        } else {
            out.add(ByteBuffers.toByteArray(value));
        }
    }

    /** A field at any depth. Inside a list is its element, and inside a map are its key and its value. */
    private final class Field {
        private final Type type;
        private final int present;
        private final int repeats;
        private final @Nullable ColumnDescriptor column;
        private final List<Optional<Field>> inside = new ArrayList<>();
        private final List<Field> leaves = new ArrayList<>();
        private final RowBuilder inner = new RowBuilder();
        private @Nullable ColumnReader in;

        Field(Type type, org.apache.iceberg.shaded.org.apache.parquet.schema.Type stored, List<String> path) {
            String[] names = path.toArray(String[]::new);
            this.type = type;
            present = path.isEmpty() ? 0 : file.getMaxDefinitionLevel(names);
            repeats = path.isEmpty() ? 0 : file.getMaxRepetitionLevel(names) + 1;
            column = type.isPrimitiveType() ? file.getColumnDescription(names) : null;
            if (column != null) {
                leaves.add(this);
                return;
            }
            GroupType group = type.isStructType()
                    ? stored.asGroupType()
                    : stored.asGroupType().getType(0).asGroupType();
            List<String> above = type.isStructType() ? path : append(path, group.getName());
            for (NestedField wanted : type.asNestedType().fields()) {
                Optional<Field> found = group.getFields().stream()
                        .filter(each -> each.getId() != null && each.getId().intValue() == wanted.fieldId())
                        .findAny()
                        .map(each -> new Field(wanted.type(), each, append(above, each.getName())));
                inside.add(found);
                found.ifPresent(field -> leaves.addAll(field.leaves));
            }
        }

        void readInside() {
            for (int i = 0; i < inside.size(); i++) {
                Optional<Field> field = inside.get(i);
                if (field.isPresent()) {
                    field.get().read(inner);
                } else {
                    inner.addNull();
                }
            }
        }

        private void read(RowBuilder out) {
            ColumnReader first = requireNonNull(in != null ? in : leaves.get(0).in);
            int definition = first.getCurrentDefinitionLevel();
            if (definition < present) {
                out.addNull();
                skip();
            } else if (column != null) {
                readValue(first, out);
                first.consume();
            } else if (type.isStructType()) {
                readInside();
                out.add(inner.build());
            } else if (definition == present) {
                out.add(inner.buildList());
                skip();
            } else {
                do {
                    readInside();
                } while (first.getCurrentRepetitionLevel() == repeats);
                addCollection(out);
            }
        }

        /** Another engine may have put a map's pairs in another order. */
        private void addCollection(RowBuilder out) {
            byte[] elements = inner.buildList();
            if (type.isMapType()) {
                inner.add(elements);
                CellCodec.write(type, CellCodec.read(type, Cells.at(inner.build(), 0)), out);
            } else {
                out.add(elements);
            }
        }

        private void readValue(ColumnReader value, RowBuilder out) {
            switch (requireNonNull(column).getPrimitiveType().getPrimitiveTypeName()) {
                case BOOLEAN -> out.add(value.getBoolean() ? 1 : 0);
                case INT32 -> out.add(value.getInteger());
                case INT64 -> out.add(value.getLong());
                case FLOAT -> CellCodec.write(type, value.getFloat(), out);
                case DOUBLE -> CellCodec.write(type, value.getDouble(), out);
                case BINARY, FIXED_LEN_BYTE_ARRAY ->
                    addBytes(type, value.getBinary().toByteBuffer(), out);
                case INT96 ->
                    throw new UserException(
                            "Another engine wrote INT96 timestamps, which Iceberg does not allow. Rewrite the table's data files with it.");
            }
        }

        private void skip() {
            for (int i = 0; i < leaves.size(); i++) {
                requireNonNull(leaves.get(i).in).consume();
            }
        }
    }
}
