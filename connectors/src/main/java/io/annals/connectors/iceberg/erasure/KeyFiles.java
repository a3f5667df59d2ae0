package io.annals.connectors.iceberg.erasure;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.LiveTable;
import io.annals.connectors.iceberg.data.DataFileReader;
import io.annals.connectors.iceberg.data.Delta;
import io.annals.connectors.iceberg.data.LiveFile;
import io.annals.connectors.iceberg.history.HistoryRows;
import io.annals.connectors.iceberg.journal.JournalRows;
import io.annals.connectors.iceberg.maintenance.Rewrite;
import io.annals.core.journal.JournalEntry;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Key;
import io.annals.core.row.TableSchema;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types.StructType;

/** Finds the files of a history and its journal that hold a key, be it in a deleted row, and writes them without it. */
public final class KeyFiles {
    private final HistoryTables tables;
    private final TableSchema tableSchema;
    private final Key key;

    /** The number of the key's rows in each file that has been read. */
    private final Map<String, Long> counts = new HashMap<>();

    public KeyFiles(HistoryTables tables, Key key) {
        this.tables = tables;
        this.tableSchema = tables.tableSchema();
        this.key = key;
    }

    public long journalEntries() {
        return DataFileReader.plan(tables.journal().newScan()).stream()
                .mapToLong(task -> inJournal(task.file()))
                .sum();
    }

    /** Leaves the origin of each of the key's entries, so the journal has as many rows as before. */
    public Delta withoutKeyInJournal(LiveTable journal) {
        JournalRows rows = new JournalRows(tableSchema);
        return rewrite(journal, this::inJournal, row -> {
            JournalEntry entry = rows.entry(row);
            boolean own = entry.row() != null && tableSchema.keyOf(entry.row()).equals(key);
            return rows.cells(own ? JournalEntry.trace(JournalEntry.Kind.ERASED, entry.origin()) : entry);
        });
    }

    public Delta withoutKeyInHistory(LiveTable history) {
        HistoryRows rows = new HistoryRows(tableSchema, history.table().schema());
        return rewrite(
                history,
                this::inHistory,
                row -> rows.removal(row).key().equals(key)
                        ? null
                        : CellCodec.row(history.table().schema().asStruct(), row));
    }

    private static Delta rewrite(LiveTable live, ToLongFunction<DataFile> count, Rewrite.Edit edit) {
        Delta delta = new Delta(live.table());
        for (LiveFile file : live.files().values()) {
            if (count.applyAsLong(file.data()) > 0) {
                delta.add(new Rewrite(live.table(), List.of(file)).copy(edit)).remove(file);
            }
        }
        return delta;
    }

    private long inJournal(DataFile file) {
        Schema keyOnly = JournalRows.keyOnly(tables.journal().schema(), tableSchema);
        StructType cells = JournalRows.columns(keyOnly);
        return count(tables.journal(), file, keyOnly, row -> {
            StructLike values = row.get(0, StructLike.class);
            return values != null && Key.of(CellCodec.row(cells, values)).equals(key);
        });
    }

    private long inHistory(DataFile file) {
        Schema identifiers =
                HistoryRows.identifiers(tableSchema, tables.history().schema());
        HistoryRows rows = new HistoryRows(tableSchema, identifiers);
        return count(
                tables.history(),
                file,
                identifiers,
                row -> rows.removal(row).key().equals(key));
    }

    private long count(Table table, DataFile file, Schema projection, Predicate<StructLike> hasKey) {
        return counts.computeIfAbsent(file.location(), any -> {
            long[] found = {0};
            DataFileReader.read(
                    table,
                    file,
                    projection,
                    Expressions.alwaysTrue(),
                    (row, position) -> found[0] += hasKey.test(row) ? 1 : 0);
            return found[0];
        });
    }
}
