package io.annals.connectors.iceberg.journal;

import io.annals.connectors.iceberg.data.DataFileJson;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.data.RollingDataWriter;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.JournalEntry;
import io.annals.core.row.TableSchema;
import java.util.List;
import org.apache.iceberg.Table;

/** Writes entries to files of the journal. Between two calls of {@link #finish}, they must come in the order of their keys. */
public final class JournalWriter implements AutoCloseable {

    private final Table table;
    private final JournalRows rows;
    private final RollingDataWriter files;

    public JournalWriter(Table journal, TableSchema tableSchema, KeyGroups groups) {
        table = journal;
        rows = new JournalRows(tableSchema);
        files = new RollingDataWriter(table, groups);
    }

    public void write(JournalEntry entry) {
        if (!(entry instanceof Decoded.Skipped)) {
            files.write(rows.cells(entry));
        }
    }

    /** Closes the files, and hands over all since the last call, as {@link DataFileJson}. */
    public List<String> finish() {
        return DataFileJson.write(table, files.finish());
    }

    @Override
    public void close() {
        files.close();
    }
}
