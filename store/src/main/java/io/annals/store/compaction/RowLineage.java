package io.annals.store.compaction;

import io.annals.core.Cursor;
import io.annals.core.Pools;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.RowBuilder;
import io.annals.store.data.DataFileReader;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;

/**
 * Reads rows for a copy of them. In Iceberg's format 3 a row has an id and the sequence number of its last update. A new row
 * takes both from its file's place in the manifests, so a copy has to store them, in two further columns.
 *
 * @param schema that of the rows that {@link #read} gives
 * @param committed the table's files as their manifests have them; none in format 2
 */
public record RowLineage(Table table, Schema schema, Map<String, DataFile> committed) {
    /** The table must not change from here on. */
    public static RowLineage of(Table table) {
        if (!TableUtil.supportsRowLineage(table)) {
            return new RowLineage(table, table.schema(), Map.of());
        }
        Map<String, DataFile> committed = new HashMap<>();
        DataFileReader.plan(table).forEach(task -> committed.put(task.file().location(), task.file()));
        return new RowLineage(table, MetadataColumns.schemaWithRowLineage(table.schema()), committed);
    }

    /** A file's rows, without those at some positions. */
    Cursor<byte[]> read(DataFile file, BitSet dead) {
        DataFile listed = committed.get(file.location());
        RowBuilder builder = new RowBuilder();
        return new DataFileReader(table, file, schema, List.of(), dead::get).map(row -> {
            Pools.stopIfInterrupted();
            return listed == null || listed.firstRowId() == null
                    ? row.cells()
                    : complete(row.cells(), listed, row.position(), builder);
        });
    }

    private byte[] complete(byte[] row, DataFile file, int position, RowBuilder out) {
        Cells cell = new Cells(row);
        for (int column = table.schema().columns().size(); column > 0; column--) {
            cell.next();
            out.add(cell);
        }
        for (long inherited : new long[] {file.firstRowId() + position, file.dataSequenceNumber()}) {
            cell.next();
            out.add(cell.hasValue() ? CellCodec.number(cell) : inherited);
        }
        return out.build();
    }
}
