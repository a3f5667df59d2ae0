package io.annals.job.query;

import io.annals.core.replay.Replayer;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.Version;
import io.annals.store.StoreSnapshot;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.WrittenVersion;
import io.annals.store.journal.JournalScan;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds a history's versions, in the order of their keys and times.
 *
 * @param knownAt null for the history as it is
 * @param wanted tells by its row whether a version is to be given
 */
public record VersionQuery(
        StoreSnapshot tables, KeyFilter keys, @Nullable KnownAt knownAt, Predicate<byte[]> wanted) {
    public VersionQuery(StoreSnapshot tables, KeyFilter keys, @Nullable KnownAt knownAt) {
        this(tables, keys, knownAt, row -> true);
    }

    /** The same query, for just the versions that have some values. */
    public VersionQuery where(ColumnValues values) {
        return values.isEmpty() ? this : new VersionQuery(tables, keys, knownAt, values::areIn);
    }

    /** The schema that its versions have. */
    public TableSchema tableSchema() {
        return knownAt == null ? tables.tableSchema() : knownAt.tableSchema();
    }

    /** Prints the versions that {@link #read} gives, with the history's columns, and shows each to a watcher too. */
    public void list(long asOf, ResultWriter out, Consumer<Version> watcher) {
        VersionColumns columns = new VersionColumns(tableSchema());
        out.columns(columns.names());
        read(asOf, row -> {
            out.row(columns.values(row));
            watcher.accept(row.version());
        });
    }

    /** Reads the versions that were valid at a time, or all for {@link Micros#NONE}. */
    public void read(long asOf, Consumer<WrittenVersion> out) {
        readDuring(asOf == Micros.NONE ? Long.MIN_VALUE : asOf, asOf, out);
    }

    /** Reads the versions that were valid at some time from the first to the last. */
    public void readDuring(long first, long last, Consumer<WrittenVersion> out) {
        if (knownAt != null) {
            replay(knownAt, version -> {
                if (version.isValidDuring(first, last) && wanted.test(version.row())) {
                    out.accept(new WrittenVersion(version, Micros.NONE));
                }
            });
            return;
        }
        tables.scanHistory(keys.selection(), KeyGroups.ALL).readInOrder(first, last, wanted, out);
    }

    private void replay(KnownAt known, Consumer<Version> out) {
        JournalScan journal = tables.scanJournal();
        try (Replayer replayer = known.replayer(journal.forKeys(keys.selection()), journal.controlEntries())) {
            replayer.replay((stored, version) -> {
                if (version != null) {
                    out.accept(version);
                }
            });
        }
    }
}
