package io.annals.store.rewrite;

import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Erasure;
import io.annals.core.journal.LogEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.Key;
import io.annals.core.row.KeySelection;
import io.annals.core.row.Ranges;
import io.annals.core.row.TableSchema;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.catalog.TableRole;
import io.annals.store.data.ColumnFilter;
import io.annals.store.data.DataFileReader;
import io.annals.store.history.HistoryRows;
import io.annals.store.iceberg.IcebergSnapshot;
import io.annals.store.journal.JournalRows;
import io.annals.store.journal.JournalWriter;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;

/** Takes some keys out of a history and its journal. Each entry's origin stays, in a separate file whose order does not reveal the key. */
public final class KeyErasure {
    /**
     * Those of the keys that had entries, and how many entries they had.
     *
     * @param sharedPaths the loads with a path that spells one of the keys, and that is kept for the file's other keys
     */
    public record Found(Set<Key> keys, long entries, Set<Integer> sharedPaths) {}

    private final Set<Key> keys;
    private final TableRewrite journalFiles;
    private final TableRewrite historyFiles;

    public KeyErasure(TableSchema tableSchema, Set<Key> keys) {
        this.keys = keys;
        KeySelection selection = new KeySelection.Listed(keys);
        journalFiles = new TableRewrite(schema -> {
            JournalRows rows = new JournalRows(tableSchema);
            return TableRewrite.removing(
                    ColumnFilter.ofKeys(JournalRows.columns(schema), tableSchema, selection),
                    row -> keys.contains(rows.key(row)));
        });
        historyFiles = new TableRewrite(schema -> {
            HistoryRows rows = new HistoryRows(tableSchema, schema);
            return TableRewrite.removing(
                    ColumnFilter.ofKeys(schema.asStruct(), tableSchema, selection),
                    row -> keys.contains(rows.identifier(row).key()));
        });
    }

    /** The erased keys that the history's files still hold, even in deleted rows, because their erasure was interrupted. */
    public static Set<Key> leftBehind(IcebergSnapshot tables, Erasures erasures) {
        Set<Key> left = new HashSet<>();
        if (tables.history().isPresent() && tables.scanJournal().hasErasureAfter(0)) {
            Table history = tables.table(TableRole.HISTORY);
            Schema identifiers = HistoryRows.identifiers(tables.tableSchema(), history.schema());
            HistoryRows rows = new HistoryRows(tables.tableSchema(), identifiers);
            DataFileReader.plan(history)
                    .forEach(task -> DataFileReader.read(
                            history,
                            task.file(),
                            identifiers,
                            List.of(),
                            (row, position) -> Optional.of(rows.identifier(row).key())
                                    .filter(erasures::covers)
                                    .ifPresent(left::add)));
        }
        return left;
    }

    public Set<Key> keys() {
        return keys;
    }

    /** Does most of the work while another writer may still have the tables. */
    public void prepare(IcebergSnapshot tables) {
        if (!tables.needsRepair()) {
            journalFiles.prepare(tables.table(TableRole.JOURNAL));
            historyFiles.prepare(tables.table(TableRole.HISTORY));
        }
    }

    /** Deletes what has been prepared, if it will never be committed. */
    public void discard() {
        journalFiles.discard();
        historyFiles.discard();
    }

    /**
     * Commits both tables without the keys. The history must not be behind.
     *
     * @param entries those that say that the keys are erased. If there are none, neither is the log's entry written.
     * @param log gives the log's entry, from the number of the journal's entries that the keys had
     */
    public Found commit(StoreWriter writer, Erasures erasures, List<Erasure> entries, LongFunction<LogEntry> log) {
        StoreSnapshot tables = writer.snapshot();
        TableSchema schema = tables.tableSchema();
        ControlEntries control = tables.scanJournal().controlEntries();
        JournalRows rows = new JournalRows(schema);
        Consumer<JournalWriter> origins = out -> {
            if (!entries.isEmpty()) {
                out.write(log.apply(journalFiles.removed().count()));
            }
            journalFiles
                    .removed()
                    .map(row -> rows.entry(row).origin())
                    .sorted(Comparator.comparing(Origin::rank, Arrays::compareUnsigned))
                    .forEach(each -> out.write(new Decoded.Erased(each)));
        };
        // The hashes get a file of their own, which all who do not need them can pass over.
        journalFiles.commit(writer, TableRole.JOURNAL, List.of(out -> entries.forEach(out::write), origins), schema);
        LoadTraces traces = new LoadTraces(writer.snapshot().scanJournal(), control, keys);
        if (!traces.loads().isEmpty()) {
            remove(traces, writer, erasures);
        }
        historyFiles.commit(writer, TableRole.HISTORY, List.of(), schema);
        Set<Key> found = journalFiles.removed().map(rows::key).collect(Collectors.toSet());
        return new Found(found, journalFiles.removed().count(), traces.sharedPaths());
    }

    /** Rewrites the entries that spell an erased key, in a path or a scope, so that they no longer do. */
    private static void remove(LoadTraces traces, StoreWriter writer, Erasures erasures) {
        TableSchema tableSchema = writer.snapshot().tableSchema();
        Set<Integer> numbers = traces.loads();
        Ranges loads = new Ranges();
        numbers.forEach(load -> loads.add(load, load));
        new TableRewrite(schema -> new JournalEdit(
                        tableSchema,
                        List.of(JournalRows.ofLoads(schema, loads)),
                        entry -> numbers.contains(entry.origin().load()) && traces.hasTrace(entry)
                                ? traces.without(entry, erasures)
                                : null))
                .commit(writer, TableRole.JOURNAL, List.of(), tableSchema);
    }
}
