package io.annals.store.journal;

import io.annals.core.journal.Decoded;
import io.annals.core.journal.JournalEntry;
import io.annals.core.row.TableSchema;
import io.annals.store.data.DataFileJson;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.TableData;
import java.util.List;

/** Writes entries to files of the journal. Between two calls of {@link #finish}, they must come in the order of their keys. */
public final class JournalWriter implements AutoCloseable {

    private final JournalRows rows;
    private final TableData.RowWriter files;

    public JournalWriter(TableData journal, TableSchema tableSchema, KeyGroups groups) {
        rows = new JournalRows(tableSchema);
        files = journal.writer(groups);
    }

    public void write(JournalEntry entry) {
        if (!(entry instanceof Decoded.Skipped)) {
            files.write(rows.cells(entry));
        }
    }

    /** Closes the files, and hands over all since the last call, as {@link DataFileJson}. */
    public List<String> finish() {
        return files.finish();
    }

    @Override
    public void close() {
        files.close();
    }
}
