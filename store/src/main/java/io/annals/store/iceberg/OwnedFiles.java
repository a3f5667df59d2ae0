package io.annals.store.iceberg;

import io.annals.store.catalog.TableRole;
import io.annals.store.compaction.CompactionManager;
import io.annals.store.compaction.CompactionPolicy;
import io.annals.store.data.Delta;
import io.annals.store.data.FileChanges;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.LiveFile;
import io.annals.store.lookup.PositionResolver;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** One subtask's files in one Iceberg table, as they will be once all that it has sent is committed, and their compaction. */
final class OwnedFiles {
    private final TableRole role;
    private final IcebergSnapshot tables;
    private final CompactionManager compactions;
    /** The files that have been added, by their checkpoints, until those are committed. */
    private final NavigableMap<Long, List<LiveFile>> uncommitted = new TreeMap<>();

    final Table table;
    final Map<String, LiveFile> files;
    /** Whether the files have changed since none were found worth compacting. */
    private boolean changed = true;

    /** The snapshot must have all that the subtask has sent. */
    OwnedFiles(
            TableRole role, IcebergSnapshot tables, KeyGroups groups, Map<String, LiveFile> known, Executor executor) {
        this.role = role;
        this.tables = tables;
        this.compactions = new CompactionManager(role, CompactionPolicy.BUSY, executor);
        this.table = tables.table(role);
        this.files = LiveFile.plan(table, known, groups::owns);
    }

    void apply(long checkpoint, Delta delta) {
        delta.applyTo(files);
        changed = true;
        uncommitted.computeIfAbsent(checkpoint, any -> new ArrayList<>()).addAll(delta.added());
    }

    void committed(long checkpoint) {
        changed |= uncommitted.keySet().removeIf(sent -> sent <= checkpoint);
    }

    /** Only committed files are compacted, since only they have their row ids. */
    void startCompaction() {
        if (changed && !compactions.isRunning()) {
            changed = false;
            List<LiveFile> committed = new ArrayList<>(files.values());
            committed.removeAll(
                    uncommitted.values().stream().flatMap(List::stream).collect(Collectors.toSet()));
            compactions.trigger(table, tables.tableSchema(), committed, () -> {
                // The table may have got further columns.
                try (IcebergSnapshot now = tables.store().open()) {
                    return now.table(role);
                }
            });
        }
    }

    /** Swaps the copies in, if they are done. */
    FileChanges finishCompaction(long checkpoint, @Nullable PositionResolver resolver) {
        CompactionManager.Result result = compactions.poll().orElse(null);
        if (result == null) {
            return FileChanges.NONE;
        }
        changed = true;
        FileChanges changes = FileChanges.NONE;
        try {
            Delta swap = result.swap(table, files, resolver).orElse(null);
            if (swap != null) {
                changes = swap.prepare(swap.added());
                apply(checkpoint, swap);
            }
            return changes;
        } finally {
            if (changes.isEmpty()) {
                result.discard(table);
            }
        }
    }

    void stopCompaction() {
        changed |= compactions.isRunning();
        compactions.cancel();
    }
}
