package io.annals.connectors.iceberg.catalog;

import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.history.HistoryWriter;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.row.TableSchema;
import java.io.Serializable;
import org.apache.iceberg.Table;

/** Fixed copies of a history and its journal, for which files are written. */
public record WriteTarget(TableSchema tableSchema, Table journal, Table history) implements Serializable {
    public JournalWriter journalWriter(KeyGroups groups) {
        return new JournalWriter(journal, tableSchema, groups);
    }

    public HistoryWriter historyWriter(KeyGroups groups) {
        return new HistoryWriter(history, tableSchema, groups);
    }
}
