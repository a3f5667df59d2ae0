package io.annals.store;

import io.annals.core.Clock;
import io.annals.core.row.TableSchema;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.TableData;
import io.annals.store.history.HistoryWriter;
import io.annals.store.journal.JournalWriter;
import java.io.Serializable;

/** What a task needs to write files for a history and its journal. */
public record WriteTarget(TableSchema tableSchema, TableData journal, TableData history) implements Serializable {
    public JournalWriter journalWriter(KeyGroups groups) {
        return new JournalWriter(journal, tableSchema, groups);
    }

    /** The clock dates the versions, if the history has a column for the time of writing. */
    public HistoryWriter historyWriter(KeyGroups groups, Clock clock) {
        return new HistoryWriter(history, tableSchema, groups, clock);
    }
}
