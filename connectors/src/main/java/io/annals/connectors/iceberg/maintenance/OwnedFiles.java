package io.annals.connectors.iceberg.maintenance;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.TableLocator;
import io.annals.connectors.iceberg.data.Delta;
import io.annals.connectors.iceberg.data.FileChanges;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.data.LiveFile;
import io.annals.connectors.iceberg.lookup.PositionResolver;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** One subtask's files in one table, as they will be once all that it has sent is committed, and their compaction. */
final class OwnedFiles {
    private final Compaction.Role role;
    private HistoryTables tables;
    private Map<String, LiveFile> files = new LinkedHashMap<>();

    /** The files that have been added, by their checkpoints, until those have landed. */
    private final NavigableMap<Long, List<LiveFile>> unlanded = new TreeMap<>();

    /** Whether the files have changed since none were found worth compacting. */
    private boolean changed;

    private @Nullable Compaction compaction;
    private @Nullable BackgroundWork copying;

    OwnedFiles(Compaction.Role role, HistoryTables tables) {
        this.role = role;
        this.tables = tables;
    }

    Table table() {
        return role.of(tables);
    }

    Map<String, LiveFile> files() {
        return files;
    }

    /** All that has been sent must have landed. */
    void plan(HistoryTables now, KeyGroups groups) {
        tables = now;
        files = LiveFile.plan(table(), files, groups::owns);
        unlanded.clear();
        changed = true;
    }

    void apply(long checkpoint, Delta delta) {
        delta.applyTo(files);
        changed = true;
        unlanded.computeIfAbsent(checkpoint, any -> new ArrayList<>()).addAll(delta.added());
    }

    void landed(long checkpoint) {
        changed |= unlanded.keySet().removeIf(sent -> sent <= checkpoint);
    }

    /** Begins to copy the files that are worth it, unless it is at that already. Only committed files have their row ids. */
    void startCompaction() {
        if (compaction != null || !changed) {
            return;
        }
        changed = false;
        List<LiveFile> committed = new ArrayList<>(files.values());
        committed.removeAll(unlanded.values().stream().flatMap(List::stream).collect(Collectors.toSet()));
        Compaction.pick(role, tables, CompactionPolicy.BUSY, committed).ifPresent(picked -> {
            compaction = picked;
            TableLocator locator = tables.locator();
            copying = new BackgroundWork(locator.name(), () -> {
                // The table may have got further columns.
                try (HistoryTables now = locator.open()) {
                    picked.copy(SerializableTable.copyOf(role.of(now)), now.tableSchema());
                }
            });
        });
    }

    /** Swaps the copies in, if they are done. */
    FileChanges finishCompaction(long checkpoint, PositionResolver resolver) {
        if (compaction == null || !requireNonNull(copying).isDone()) {
            return FileChanges.NONE;
        }
        copying.await();
        Delta swap = compaction.swap(table(), files, resolver).orElse(null);
        if (swap == null) {
            stopCompaction();
            return FileChanges.NONE;
        }
        FileChanges changes = swap.prepare(swap.added());
        compaction = null;
        apply(checkpoint, swap);
        return changes;
    }

    void stopCompaction() {
        Compaction stopped = compaction;
        compaction = null;
        if (stopped != null) {
            Table table = table();
            requireNonNull(copying).stop(() -> stopped.discard(table));
            changed = true;
        }
    }
}
