package io.annals.store.feed;

import io.annals.core.row.Key;
import io.annals.core.row.TableSchema;
import io.annals.store.data.DataFileReader;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.LiveFile;
import io.annals.store.history.HistoryRows;
import io.annals.store.history.RowIdentifier;
import io.annals.store.lookup.FileIndexes;
import io.annals.store.lookup.PositionResolver;
import java.io.File;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows that one snapshot of a history has and another lacks, in the files that may have keys of some groups. It keeps the deleted positions and the
 * index of each file that a commit has touched, so a later commit costs only its own files.
 */
public final class SnapshotDiff implements AutoCloseable {
    /** Takes the differences, in no order. A row that was written again comes as both. A mixed file also gives other groups' rows. */
    public interface Output {
        void added(RowIdentifier row, byte[] cells);

        void removed(Key key, long start);
    }

    private final KeyGroups groups;
    private final FileIndexes indexes;
    private long planned = HistoryCommits.NO_SNAPSHOT;
    private Map<String, LiveFile> files = Map.of();

    /** The folder is for the indexes. */
    public SnapshotDiff(KeyGroups groups, File folder) {
        this.groups = groups;
        this.indexes = new FileIndexes(folder);
    }

    /** Compares two snapshots. The projection must have the columns that identify a row. */
    public void compare(HistoryCommits history, long from, long to, Schema projection, Output out) {
        Table table = history.table();
        TableSchema tableSchema = history.tables().tableSchema();
        PositionResolver resolver = new PositionResolver(table, history.tables().name(), tableSchema, indexes);
        HistoryRows rows = new HistoryRows(tableSchema, projection);
        Map<String, LiveFile> before = plan(table, from);
        Map<String, LiveFile> after = plan(table, to);
        for (LiveFile file : after.values()) {
            BitSet added = liveOnlyIn(file, before.get(file.location()));
            if (!added.isEmpty()) {
                new DataFileReader(table, file.data(), projection, List.of(), position -> !added.get(position))
                        .forEach(row -> out.added(rows.identifier(row.cells()), row.cells()));
            }
        }
        for (LiveFile file : before.values()) {
            BitSet removed = liveOnlyIn(file, after.get(file.location()));
            if (!removed.isEmpty()) {
                resolver.identify(file.data(), removed, out::removed);
            }
        }
        indexes.keepOnly(after.keySet());
    }

    @Override
    public void close() {
        indexes.close();
    }

    private Map<String, LiveFile> plan(Table table, long snapshot) {
        if (snapshot != planned) {
            files = snapshot == HistoryCommits.NO_SNAPSHOT
                    ? Map.of()
                    : LiveFile.plan(
                            table.newScan().useSnapshot(snapshot),
                            files,
                            file -> KeyGroups.of(file).overlaps(groups));
            planned = snapshot;
        }
        return files;
    }

    /** The positions that are live in a file of one snapshot, and not in that file of the other, which may lack it. */
    private static BitSet liveOnlyIn(LiveFile file, @Nullable LiveFile other) {
        BitSet positions = new BitSet();
        if (other == null) {
            positions.set(0, Math.toIntExact(file.data().recordCount()));
        } else if (file.equals(other)) {
            return positions;
        } else {
            positions.or(other.dead());
        }
        positions.andNot(file.dead());
        return positions;
    }
}
