package io.annals.core.row;

import java.io.Serializable;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * How one table's rows are laid out. Cells stand in the order in which their columns were first declared,
 * and dropped columns keep their place, so a row means the same under every later pipeline file.
 *
 * @param keyIndexes the places of the key's columns. The array must not be changed.
 * @param validity null if the table keeps one row a key
 */
public record TableSchema(
        StructType struct,
        int[] keyIndexes,
        @Nullable Validity validity,
        Tracking tracking,
        PrivateFields privateFields)
        implements Serializable {
    public TableSchema(StructType struct, List<String> key, @Nullable Validity validity, Tracking tracking) {
        this(struct, indexes(struct, key), validity, tracking, PrivateFields.NONE);
    }

    private static int[] indexes(StructType struct, List<String> names) {
        return names.stream()
                .map(struct::field)
                .mapToInt(struct.fields()::indexOf)
                .toArray();
    }

    public TableSchema with(PrivateFields known) {
        return new TableSchema(struct, keyIndexes, validity, tracking, known);
    }

    public List<NestedField> columns() {
        return struct.fields();
    }

    /** The place of a column in the rows, or -1. */
    public int indexOf(String column) {
        return columns().indexOf(struct.field(column));
    }

    public List<NestedField> keyColumns() {
        return Arrays.stream(keyIndexes).mapToObj(columns()::get).toList();
    }

    public List<String> keyNames() {
        return keyColumns().stream().map(NestedField::name).toList();
    }

    /** The names of the tracked columns in which two rows differ. */
    public List<String> changed(byte[] before, byte[] after) {
        return IntStream.range(0, columns().size())
                .filter(column -> !Cells.at(before, column).isSameAs(Cells.at(after, column)))
                .mapToObj(column -> columns().get(column).name())
                .filter(tracking.tracked()::contains)
                .toList();
    }

    public Key keyOf(byte[] row) {
        return Key.of(row, keyIndexes);
    }

    /** The key that an entry's row has, or {@link Key#NONE} for no row. */
    public Key keyOrNone(byte @Nullable [] row) {
        return row == null ? Key.NONE : keyOf(row);
    }

    /** The row that has a key's values and is null otherwise. */
    public byte[] rowOf(Key of) {
        Struct values = new Struct(columns().size());
        Cells cells = new Cells(of.row());
        for (int index : keyIndexes) {
            cells.next();
            values.set(index, CellCodec.read(columns().get(index).type(), cells));
        }
        return CellCodec.row(struct, values);
    }

    /** A key's values as {@link Display#of} gives them, by their columns. A scope's columns that have none are left out. */
    public Map<String, Object> valuesOf(Key of) {
        Map<String, Object> values = new LinkedHashMap<>();
        Cells cells = new Cells(of.row());
        for (NestedField column : keyColumns()) {
            cells.next();
            Object value = Display.of(column.type(), CellCodec.read(column.type(), cells));
            if (value != null) {
                values.put(column.name(), value);
            }
        }
        return values;
    }

    /** The same values, each as COLUMN=VALUE. */
    public List<String> pairsOf(Key of) {
        return valuesOf(of).entrySet().stream()
                .map(value -> value.getKey() + "=" + Display.text(value.getValue()))
                .toList();
    }

    /** A key, or a scope's values, as {@code --key} takes it: {@code id=7}. */
    public String describe(Key of) {
        return String.join(" ", pairsOf(of));
    }
}
