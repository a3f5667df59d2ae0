package io.annals.store.parquet;

import static java.util.Objects.requireNonNull;

import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.RowBuilder;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.PageReadStore;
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
    private long next;

    public CellReader(Schema projection, MessageType file) {
        this.file = file;
        this.root = new Field(projection.asStruct(), file, List.of());
    }

    /** The file's columns that the projection needs. */
    public List<ColumnDescriptor> columns() {
        return root.leaves.stream().map(leaf -> requireNonNull(leaf.column)).toList();
    }

    /** Goes on with the pages of a row group. */
    public void connect(PageReadStore pages) throws IOException {
        for (Field leaf : root.leaves) {
            leaf.in = new ColumnCursor(requireNonNull(leaf.column), leaf.type, pages.getPageReader(leaf.column));
        }
        next = -1;
    }

    /** Reads the row at a place in the row group. The places must rise, and the rows between them are not decoded. */
    public byte[] read(long row) {
        for (int i = 0; row != next && i < root.leaves.size(); i++) {
            requireNonNull(root.leaves.get(i).in).skipTo(row);
        }
        next = row + 1;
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
        private final @Nullable Field[] inside;
        private final List<Field> leaves = new ArrayList<>();
        private final RowBuilder inner = new RowBuilder();
        private @Nullable ColumnCursor in;

        Field(Type type, org.apache.iceberg.shaded.org.apache.parquet.schema.Type stored, List<String> path) {
            String[] names = path.toArray(String[]::new);
            this.type = type;
            present = path.isEmpty() ? 0 : file.getMaxDefinitionLevel(names);
            repeats = path.isEmpty() ? 0 : file.getMaxRepetitionLevel(names) + 1;
            column = type.isPrimitiveType() ? file.getColumnDescription(names) : null;
            inside = new Field[column != null ? 0 : type.asNestedType().fields().size()];
            if (column != null) {
                leaves.add(this);
                return;
            }
            GroupType group = type.isStructType()
                    ? stored.asGroupType()
                    : stored.asGroupType().getType(0).asGroupType();
            List<String> above = type.isStructType() ? path : append(path, group.getName());
            for (int i = 0; i < inside.length; i++) {
                NestedField wanted = type.asNestedType().fields().get(i);
                Optional<Field> found = group.getFields().stream()
                        .filter(each -> each.getId() != null && each.getId().intValue() == wanted.fieldId())
                        .findAny()
                        .map(each -> new Field(wanted.type(), each, append(above, each.getName())));
                inside[i] = found.orElse(null);
                found.ifPresent(field -> leaves.addAll(field.leaves));
            }
        }

        void readInside() {
            for (Field field : inside) {
                if (field == null) {
                    inner.addNull();
                } else {
                    field.read(inner);
                }
            }
        }

        private void read(RowBuilder out) {
            ColumnCursor first = requireNonNull(in != null ? in : leaves.get(0).in);
            int definition = first.definition();
            if (definition < present) {
                out.addNull();
                skip();
            } else if (column != null) {
                first.read(out);
            } else if (type.isStructType()) {
                readInside();
                out.add(inner.build());
            } else if (definition == present) {
                out.add(inner.buildList());
                skip();
            } else {
                do {
                    readInside();
                } while (first.repetition() == repeats);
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

        private void skip() {
            for (int i = 0; i < leaves.size(); i++) {
                requireNonNull(leaves.get(i).in).skip();
            }
        }
    }
}
