package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.connectors.iceberg.data.DataFileReader;
import io.annals.connectors.iceberg.data.Delta;
import io.annals.connectors.iceberg.data.LiveFile;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;

/**
 * One Iceberg table and a picture of its files, which follows this writer's commits without reading manifests
 * and is read anew after anyone else's. A delta lands only on the very snapshot that it was worked out for.
 * Not safe for two threads at once.
 */
public final class LiveTable {
    private static final long UNKNOWN = -2;

    private final Table table;
    private final String name;
    private Map<String, LiveFile> files = new LinkedHashMap<>();
    private long snapshot = UNKNOWN;

    /** The name is the one that messages use. */
    LiveTable(Table table, String name) {
        this.name = name;
        this.table = table;
    }

    public String name() {
        return name;
    }

    public Table table() {
        return table;
    }

    /** The files of the snapshot that was current at the last refresh, by location. */
    public Map<String, LiveFile> files() {
        long current = id(table.currentSnapshot());
        if (current != snapshot) {
            Map<String, LiveFile> planned = new LinkedHashMap<>();
            for (FileScanTask task : DataFileReader.plan(table.newScan().includeColumnStats())) {
                LiveFile known = files.get(task.file().location());
                boolean same = known != null && known.hasDeletes(task.deletes());
                planned.put(task.file().location(), same ? known : new LiveFile(table, task.file(), task.deletes()));
            }
            files = planned;
            snapshot = current;
        }
        return files;
    }

    /** Commits a change exactly once, and only directly after the commit that it was meant to follow. */
    void commit(CommitStamp after, CommitStamp stamp, Map<String, String> properties, Supplier<Delta> change) {
        Map<String, String> stamped = new HashMap<>(properties);
        stamped.putAll(stamp.properties());
        Consumer<TableMetadata> guard = base -> checkFollows(base, after, stamp);
        GuardedCommit.retry(table, () -> {
            if (!HistoryTables.stamp(table).includes(stamp)) {
                guard.accept(GuardedCommit.metadata(table));
                files();
                Delta delta = change.get();
                land(delta, guard, stamped, delta::commitAsChange);
            }
        });
    }

    /** Tries once to commit a rewrite that was worked out for the files as last seen. */
    public void rewrite(Delta delta, Consumer<TableMetadata> guard) {
        land(delta, guard.andThen(this::checkNotRolledBack), Map.of(), delta::commitAsRewrite);
    }

    private void land(
            Delta delta, Consumer<TableMetadata> guard, Map<String, String> properties, Consumer<Table> update) {
        long seen = snapshot;
        Consumer<TableMetadata> unmoved = base -> {
            if (id(base.currentSnapshot()) != seen) {
                throw new ValidationException("Another commit to %s came first", name);
            }
        };
        snapshot = UNKNOWN;
        Snapshot landed = GuardedCommit.attempt(table, unmoved.andThen(guard), properties, update);
        delta.applyTo(files);
        snapshot = id(landed);
    }

    private void checkFollows(TableMetadata base, CommitStamp after, CommitStamp stamp) {
        CommitStamp found = CommitStamp.of(base.properties());
        if (!found.equals(after)) {
            throw CommitPosition.stale(name, found, stamp);
        }
        checkNotRolledBack(base);
    }

    private void checkNotRolledBack(TableMetadata base) {
        if (StoredProperties.wasRolledBack(base)) {
            throw CommitPosition.rolledBack(name);
        }
    }

    private static long id(@Nullable Snapshot snapshot) {
        return snapshot == null ? -1 : snapshot.snapshotId();
    }
}
