package io.annals.connectors.iceberg.history;

import io.annals.connectors.iceberg.data.DataFileReader;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.HistoryRow;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;

/** The history at one snapshot, to be read here or, file by file, in tasks. */
public final class HistoryScan implements Serializable {
    /**
     * A row and where it lies.
     *
     * @param consistent false if its flag, its id or the form of its open end is not what its period implies
     */
    public record Stored(HistoryRow row, boolean consistent, int file, int position) {}

    private final Table table;
    private final Schema schema;
    private final TableSchema tableSchema;
    private final Expression filter;
    private final List<FileScanTask> files;

    public HistoryScan(Table history, Schema schema, TableSchema tableSchema, Expression filter) {
        this.table = SerializableTable.copyOf(history);
        this.schema = schema;
        this.tableSchema = tableSchema;
        this.filter = filter;
        this.files = DataFileReader.plan(history.newScan().filter(filter));
    }

    /** The number of rows in each file, deleted ones included. */
    public List<Long> sizes() {
        return files.stream().map(task -> task.file().recordCount()).toList();
    }

    public void read(int file, Consumer<Stored> out) {
        HistoryRows rows = new HistoryRows(tableSchema, schema);
        DataFileReader.read(table, files.get(file), schema, filter, (struct, position) -> {
            HistoryRow row = rows.row(struct);
            out.accept(new Stored(row, rows.isConsistent(struct, row), file, position));
        });
    }

    public void readAll(Consumer<Stored> out) {
        IntStream.range(0, files.size()).forEach(file -> read(file, out));
    }

    public String location(int file) {
        return files.get(file).file().location();
    }
}
