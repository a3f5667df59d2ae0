package io.annals.store.feed;

import io.annals.store.catalog.TableRole;
import io.annals.store.data.IcebergData;
import io.annals.store.data.TableData;
import io.annals.store.iceberg.IcebergSnapshot;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.stream.StreamSupport;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.SnapshotUtil;

/** The Iceberg snapshots that a history has at one moment. */
public record HistoryCommits(IcebergSnapshot tables) {
    /** Stands for the id of a snapshot where there is none. */
    public static final long NO_SNAPSHOT = -1;

    /**
     * The step from one snapshot to another.
     *
     * @param compaction whether both have the same rows, in other files
     */
    public record Commit(long parent, long snapshot, boolean compaction) {}

    public Schema schema() {
        return table().schema();
    }

    /** The files of the current snapshot, to be read with some of the columns. */
    public TableData data(Schema projection) {
        return IcebergData.forReading(table(), projection);
    }

    /** The id of the current snapshot, or {@link #NO_SNAPSHOT}. */
    public long current() {
        Snapshot current = table().currentSnapshot();
        return current == null ? NO_SNAPSHOT : current.snapshotId();
    }

    /** The commits that lead from a snapshot to the current one, oldest first. Empty if that has expired, or is no ancestor. */
    public Optional<List<Commit>> after(long snapshot) {
        Deque<Commit> commits = new ArrayDeque<>();
        for (Snapshot each : SnapshotUtil.currentAncestors(table())) {
            if (each.snapshotId() == snapshot) {
                return Optional.of(List.copyOf(commits));
            } else if (each.parentId() != null) {
                commits.addFirst(new Commit(
                        each.parentId(), each.snapshotId(), DataOperations.REPLACE.equals(each.operation())));
            }
        }
        return Optional.empty();
    }

    /** Whether any snapshot of an earlier moment has expired since, so that files which it lists may be gone. */
    public boolean lacksAnyOf(HistoryCommits earlier) {
        return StreamSupport.stream(earlier.table().snapshots().spliterator(), false)
                .anyMatch(snapshot -> table().snapshot(snapshot.snapshotId()) == null);
    }

    Table table() {
        return tables.table(TableRole.HISTORY);
    }
}
