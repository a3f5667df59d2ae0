package io.annals.connectors.iceberg.history;

import io.annals.connectors.iceberg.catalog.Target;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.data.RollingDataWriter;
import io.annals.core.journal.Offsets;
import io.annals.core.timeline.HistoryRow;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;

/** Writes rows to files of the history, open and closed versions apart, and notes the rows that must go. */
public final class HistoryWriter implements AutoCloseable {
    private final Table table;
    private final HistoryRows rows;
    private final RollingDataWriter open;
    private final RollingDataWriter closed;
    private final DataOutputSerializer removals = new DataOutputSerializer(1024);

    public HistoryWriter(Target target) {
        table = target.history();
        rows = new HistoryRows(target.tableSchema(), table.schema());
        open = new RollingDataWriter(table);
        closed = new RollingDataWriter(table);
    }

    public void add(HistoryRow row) {
        (row.isOpen() ? open : closed).write(rows.cells(row));
    }

    /** Removes a row that was added before the last {@link #finish}, here or by an earlier writer. */
    public void remove(HistoryRow row) throws IOException {
        new RowIdentifier(row.key(), row.start(), row.end()).write(removals);
    }

    /** Ends a round: closes the files, and hands over all since the last call. */
    public WriteResult finish() {
        List<DataFile> files = new ArrayList<>(open.finish());
        files.addAll(closed.finish());
        WriteResult.Round round = new WriteResult.Round(WriteResult.json(table, files), removals.getCopyOfBuffer());
        removals.clear();
        boolean empty = files.isEmpty() && round.removals().length == 0;
        return new WriteResult(List.of(), Offsets.NONE, 1, empty ? List.of() : List.of(round));
    }

    @Override
    public void close() {
        open.close();
        closed.close();
    }
}
