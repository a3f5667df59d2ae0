package io.annals.store.evolution;

import io.annals.core.Cursor;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.ColumnSource;
import io.annals.core.row.RowBuilder;
import io.annals.core.schema.Casts;
import io.annals.core.schema.TypeChangedException;
import io.annals.store.data.ColumnFilter;
import io.annals.store.data.FileRow;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.TableData;
import io.annals.store.journal.JournalRows;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;

/**
 * A table's files with their values in wider types than they are stored in. A dry run of a load, and a comparison with a database,
 * see the tables in this way before any column has been migrated.
 */
public record WidenedData(TableData stored, @Override Schema schema) implements TableData {
    @Override
    public List<DataFile> files() {
        return stored.files();
    }

    @Override
    public List<DataFile> parse(List<String> written) {
        return stored.parse(written);
    }

    @Override
    public Optional<String> anyMissing(List<DataFile> files) {
        return stored.anyMissing(files);
    }

    @Override
    public Cursor<FileRow> rows(DataFile file, List<ColumnFilter> filters) {
        return stored.rows(file, filters).map(this::widen);
    }

    @Override
    public Cursor<FileRow> head(DataFile file, int count) {
        return stored.head(file, count).map(this::widen);
    }

    @Override
    public boolean anyMatch(DataFile file, List<ColumnFilter> filters, Predicate<byte[]> test) {
        return stored.anyMatch(file, filters, row -> test.test(widen(row)));
    }

    @Override
    public RowWriter writer(KeyGroups groups) {
        throw new UnsupportedOperationException("The table must be migrated first");
    }

    private FileRow widen(FileRow row) {
        return new FileRow(widen(row.cells()), row.position());
    }

    private byte[] widen(byte[] row) {
        return widen(stored.schema().asStruct(), schema.asStruct(), new Cells(row), true);
    }

    /** The journal has the table's columns inside one of its own, and a message must name the table's. */
    private static byte[] widen(StructType from, StructType to, Cells cell, boolean outermost) {
        RowBuilder out = new RowBuilder();
        for (int i = 0; i < from.fields().size(); i++) {
            NestedField column = from.fields().get(i);
            Type wider = to.fields().get(i).type();
            cell.next();
            if (!cell.hasValue() || column.type().equals(wider)) {
                out.add(cell);
            } else if (outermost && column.name().equals(JournalRows.DATA) && wider.isStructType()) {
                out.add(widen(column.type().asStructType(), wider.asStructType(), cell.inner(), false));
            } else {
                Object value = Optional.ofNullable(
                                Casts.orNull(column.type(), wider, CellCodec.read(column.type(), cell)))
                        .orElseThrow(() -> TypeChangedException.ofValue(
                                ColumnSource.of(column).field(), MigratedColumns.describe(wider)));
                CellCodec.write(wider, value, out);
            }
        }
        return out.build();
    }
}
