package io.annals.core.row;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * How one table's rows are laid out. Cells stand in the order in which their columns were first declared,
 * and dropped columns keep their place, so a row means the same under every later pipeline file.
 */
public final class TableSchema implements Serializable {
    private final StructType columns;
    private final int[] key;
    private final @Nullable Validity validity;
    private final Tracking tracking;
    private final PrivateFields privateFields;

    /** With no validity, the table keeps one row a key. */
    public TableSchema(StructType columns, List<String> key, @Nullable Validity validity, Tracking tracking) {
        this(columns, key, validity, tracking, PrivateFields.NONE);
    }

    private TableSchema(
            StructType columns,
            List<String> key,
            @Nullable Validity validity,
            Tracking tracking,
            PrivateFields privateFields) {
        this.columns = columns;
        this.key = key.stream()
                .mapToInt(name -> columns.fields().indexOf(columns.field(name)))
                .toArray();
        this.validity = validity;
        this.tracking = tracking;
        this.privateFields = privateFields;
    }

    public TableSchema with(PrivateFields known) {
        return new TableSchema(columns, keyNames(), validity, tracking, known);
    }

    public PrivateFields privateFields() {
        return privateFields;
    }

    public StructType struct() {
        return columns;
    }

    public List<NestedField> columns() {
        return columns.fields();
    }

    public List<NestedField> keyColumns() {
        return Arrays.stream(key).mapToObj(columns()::get).toList();
    }

    public List<String> keyNames() {
        return keyColumns().stream().map(NestedField::name).toList();
    }

    public @Nullable Validity validity() {
        return validity;
    }

    public Tracking tracking() {
        return tracking;
    }

    public Key keyOf(byte[] row) {
        RowBuilder cells = new RowBuilder();
        for (int index : key) {
            cells.add(Cells.at(row, index));
        }
        return Key.of(cells.build());
    }

    /** The key that an entry's row has, or {@link Key#NONE} for no row. */
    public Key keyOrNone(byte @Nullable [] row) {
        return row == null ? Key.NONE : keyOf(row);
    }

    /** The row that has a key's values and is null otherwise. */
    public byte[] rowOf(Key of) {
        Struct values = new Struct(columns().size());
        Cells cells = new Cells(of.row());
        for (int index : key) {
            cells.next();
            values.set(index, CellCodec.read(columns().get(index).type(), cells));
        }
        return CellCodec.row(columns, values);
    }

    /** A key, or a scope's values, as {@code --key} takes it: {@code id=7}. */
    public String describe(Key of) {
        StringJoiner text = new StringJoiner(" ");
        Cells cells = new Cells(of.row());
        for (NestedField column : keyColumns()) {
            cells.next();
            if (cells.hasValue()) {
                text.add(column.name() + "="
                        + Display.text(Display.of(column.type(), CellCodec.read(column.type(), cells))));
            }
        }
        return text.toString();
    }
}
