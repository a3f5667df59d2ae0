package io.annals.store.rewrite;

import io.annals.core.Clock;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Erasures;
import io.annals.core.journal.Origin;
import io.annals.core.row.Key;
import io.annals.core.row.KeySelection;
import io.annals.core.row.Ranges;
import io.annals.core.row.TableSchema;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.catalog.TableRole;
import io.annals.store.commit.LiveTable;
import io.annals.store.data.ColumnFilter;
import io.annals.store.data.DataFileJson;
import io.annals.store.data.Delta;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.HistoryRows;
import io.annals.store.iceberg.IcebergCommitter;
import io.annals.store.iceberg.IcebergSnapshot;
import io.annals.store.journal.JournalRows;
import io.annals.store.journal.JournalWriter;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Takes some keys out of a history and its journal. Each entry's origin stays, in a separate file whose order does not reveal the key. */
public final class KeyErasure {
    private static final String SOURCE = "erase";

    /**
     * Those of the keys that had entries, and how many entries they had.
     *
     * @param sharedPaths the loads with a path that spells one of the keys, and that is kept for the file's other keys
     */
    public record Found(Set<Key> keys, long entries, Set<Integer> sharedPaths) {}

    private final Set<Key> keys;
    private final KeyFiles journalFiles;
    private final KeyFiles historyFiles;

    public KeyErasure(TableSchema tableSchema, Set<Key> keys) {
        this.keys = keys;
        KeySelection selection = new KeySelection.Listed(keys);
        journalFiles = new KeyFiles(
                schema -> ColumnFilter.ofKeys(JournalRows.columns(schema), tableSchema, selection), schema -> {
                    JournalRows rows = new JournalRows(tableSchema);
                    return row -> keys.contains(rows.key(row));
                });
        historyFiles =
                new KeyFiles(schema -> ColumnFilter.ofKeys(schema.asStruct(), tableSchema, selection), schema -> {
                    HistoryRows rows = new HistoryRows(tableSchema, schema);
                    return row -> keys.contains(rows.identifier(row).key());
                });
    }

    /** Does most of the work while another writer may still have the tables. */
    public void prepare(IcebergSnapshot tables) {
        if (!tables.needsRepair()) {
            journalFiles.prepare(new LiveTable(tables.table(TableRole.JOURNAL)));
            historyFiles.prepare(new LiveTable(tables.table(TableRole.HISTORY)));
        }
    }

    /** Deletes what has been prepared, if it will never be committed. */
    public void discard() {
        journalFiles.discard();
        historyFiles.discard();
    }

    /** Commits both tables without the keys, and the entries that say so. The history must not be behind. */
    public Found commit(StoreWriter commits, ControlEntries control, Erasures erasures, Clock clock) {
        StoreSnapshot tables = commits.snapshot();
        JournalRows rows = new JournalRows(tables.tableSchema());
        Origin origin = new Origin(commits.epoch(), 0, SOURCE, 0, 0, control.nextRecordingTime(clock));
        commit(commits, TableRole.JOURNAL, live -> {
            Delta delta = journalFiles.without(live);
            try (JournalWriter writer = tables.target().journalWriter(KeyGroups.ALL)) {
                // The hashes get a file of their own, which all who do not need them can pass over.
                erasures.entries(keys, origin, writer::write);
                delta.add(DataFileJson.read(live.table(), writer.finish()));
                journalFiles
                        .removed()
                        .map(row -> rows.entry(row).origin())
                        .sorted(Comparator.comparing(Origin::rank, Arrays::compareUnsigned))
                        .forEach(each -> writer.write(new Decoded.Erased(each)));
                return delta.add(DataFileJson.read(live.table(), writer.finish()));
            }
        });
        LoadTraces traces = new LoadTraces(commits.snapshot().scanJournal(), control, keys);
        if (!traces.loads().isEmpty()) {
            remove(traces, commits, erasures);
        }
        commit(commits, TableRole.HISTORY, historyFiles::without);
        Set<Key> found = journalFiles.removed().map(rows::key).collect(Collectors.toSet());
        return new Found(found, journalFiles.removed().count(), traces.sharedPaths());
    }

    private static void commit(StoreWriter writer, TableRole role, Function<LiveTable, Delta> change) {
        LiveTable live = ((IcebergCommitter) writer.committer()).live(role);
        live.commit(
                role == TableRole.JOURNAL ? writer.nextJournalUpdate() : writer.nextHistoryUpdate(),
                () -> change.apply(live));
    }

    /** Moves the entries that spell an erased key, in a path or a scope, to a new file in which they no longer do. */
    private static void remove(LoadTraces traces, StoreWriter commits, Erasures erasures) {
        StoreSnapshot tables = commits.snapshot();
        Set<Integer> numbers = traces.loads();
        Ranges loads = new Ranges();
        numbers.forEach(load -> loads.add(load, load));
        KeyFiles files = new KeyFiles(schema -> List.of(JournalRows.ofLoads(schema, loads)), schema -> {
            JournalRows rows = new JournalRows(tables.tableSchema());
            return row -> numbers.contains(JournalRows.load(row)) && traces.hasTrace(rows.entry(row));
        });
        JournalRows rows = new JournalRows(tables.tableSchema());
        commit(commits, TableRole.JOURNAL, live -> {
            Delta delta = files.without(live);
            try (JournalWriter writer = tables.target().journalWriter(KeyGroups.ALL)) {
                files.removed()
                        .sorted(Comparator.comparing(rows::key))
                        .forEach(row -> writer.write(traces.without(rows.entry(row), erasures)));
                return delta.add(DataFileJson.read(live.table(), writer.finish()));
            }
        });
    }
}
