package io.annals.store.rewrite;

import io.annals.core.Clock;
import io.annals.core.journal.Origin;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.TableRole;
import io.annals.store.iceberg.IcebergCommitter;
import io.annals.store.iceberg.IcebergStore;
import io.annals.store.journal.JournalRows;
import java.util.ArrayList;
import java.util.List;

/**
 * The files that Annals wrote for a history and its journal, and that a crash left uncommitted.
 *
 * @param before only files up to this time count, in milliseconds. The caller must know that none of those can still be committed.
 * @param ofSinksToo whether the journal's files with a sink's rows count. A savepoint may still need those, and they are the only copy.
 */
public record Orphans(long before, boolean ofSinksToo) {
    /**
     * What a search has found.
     *
     * @param spared how many more are old enough, and are a sink's
     * @param listed false if the store does not list its files
     */
    public record Found(List<String> locations, long bytes, int spared, boolean listed) {}

    public Found find(IcebergStore store, Clock clock) {
        try (IcebergCommitter tables = store.committer()) {
            return search(tables, clock, false);
        }
    }

    private Found search(IcebergCommitter tables, Clock clock, boolean delete) {
        StoreSnapshot snapshot = tables.snapshot();
        JournalRows rows = new JournalRows(snapshot.tableSchema());
        List<String> locations = new ArrayList<>();
        long bytes = 0;
        int spared = 0;
        for (TableRole role : TableRole.values()) {
            UnusedFiles files = new UnusedFiles(tables.live(role).table());
            List<UnusedFiles.Unused> unused = files.find();
            if (unused == null) {
                return new Found(List.of(), 0, 0, false);
            }
            long now = clock.millis();
            for (UnusedFiles.Unused file :
                    unused.stream().filter(each -> each.isDeadBy(before, now)).toList()) {
                if (!ofSinksToo
                        && role == TableRole.JOURNAL
                        && !file.isManifest()
                        && UnusedFiles.mayHave(
                                snapshot,
                                file,
                                row -> rows.entry(row).origin().source().equals(Origin.QUERY),
                                false)) {
                    spared++;
                } else if (!delete || files.delete(file.location())) {
                    locations.add(file.location());
                    bytes += file.file().size();
                }
            }
        }
        return new Found(locations, bytes, spared, true);
    }

    /** Deletes what a search finds, and returns what has gone. */
    public Found delete(IcebergStore store, Clock clock) {
        try (IcebergCommitter tables = store.committer()) {
            return search(tables, clock, true);
        }
    }
}
