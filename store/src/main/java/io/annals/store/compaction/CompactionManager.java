package io.annals.store.compaction;

import io.annals.core.row.Key;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.Version;
import io.annals.store.catalog.TableRole;
import io.annals.store.data.Delta;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.LiveFile;
import io.annals.store.history.FileBounds;
import io.annals.store.history.HistoryRows;
import io.annals.store.journal.JournalRows;
import io.annals.store.lookup.PositionResolver;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.apache.iceberg.Table;
import org.apache.iceberg.relocated.com.google.common.base.Suppliers;
import org.jspecify.annotations.Nullable;

/**
 * Compacts the files of one Iceberg table, one batch at a time, on the executor that it is given, which may copy a batch's groups of files at once. It commits nothing: its caller
 * takes the {@link Result} and commits that. Files merge only within their key groups, so that each stays its subtask's. Only for
 * the caller's thread.
 */
public final class CompactionManager {
    /** New files, and the files whose rows they hold. */
    public record Result(List<Rewrite> rewrites) {
        /**
         * The change that swaps the new files in, for the table's files as they are now, or none if someone else has replaced a
         * source. Only a history has a resolver, with which the rows that have died since the copying are deleted again.
         */
        public Optional<Delta> swap(Table table, Map<String, LiveFile> files, @Nullable PositionResolver resolver) {
            Delta delta = new Delta(table);
            return rewrites.stream().allMatch(rewrite -> rewrite.swap(files, resolver, delta))
                    ? Optional.of(delta)
                    : Optional.empty();
        }

        /** Deletes the new files, which must never have been part of a commit that may have succeeded. */
        public void discard(Table table) {
            rewrites.forEach(rewrite -> rewrite.discard(table));
        }
    }

    /** Each rewrite has its own work, in the same order. */
    private record Running(Table table, Result result, List<BackgroundWork> copying) {}

    private final TableRole role;
    private final CompactionPolicy policy;
    private final Executor executor;
    private @Nullable Running running;

    public CompactionManager(TableRole role, CompactionPolicy policy, Executor executor) {
        this.role = role;
        this.policy = policy;
        this.executor = executor;
    }

    /** Whether a compaction has been triggered, and its result has not been taken yet. */
    public boolean isRunning() {
        return running != null;
    }

    /**
     * Begins to copy those of some committed files that are worth it, if any are. No compaction may be running.
     *
     * @param latest called on the executor, for a table that has all these files and their columns, and that does not change
     */
    public void trigger(Table table, TableSchema tableSchema, List<LiveFile> files, Supplier<Table> latest) {
        TimeSlices slices = TimeSlices.of(table);
        List<List<LiveFile>> groups = policy.pick(table, files, file -> {
            if (role == TableRole.JOURNAL) {
                return List.of(
                        KeyGroups.of(file.data()),
                        slices.sliceOf(JournalRows.lowest("changed_at", table.schema(), file.data())));
            }
            FileBounds bounds = new FileBounds(file.data(), table.schema(), tableSchema);
            return List.of(
                    KeyGroups.of(file.data()),
                    bounds.mayHoldOpen(),
                    bounds.mayHoldClosed(),
                    slices.sliceOf(bounds.lowestEnd()));
        });
        groups = groups.isEmpty() && role == TableRole.JOURNAL ? policy.pickUnsorted(files) : groups;
        if (!groups.isEmpty()) {
            Result result = new Result(groups.stream().map(Rewrite::new).toList());
            Supplier<RowLineage> rows = Suppliers.memoize(() -> RowLineage.of(latest.get()));
            running = new Running(
                    table,
                    result,
                    result.rewrites.stream()
                            .map(rewrite -> new BackgroundWork(
                                    table.name(), executor, () -> copy(rewrite, rows.get(), tableSchema)))
                            .toList());
        }
    }

    /** Waits until the copying is done. If any of it has failed, this cancels the compaction and throws. */
    public void await() {
        try {
            Optional.ofNullable(running).ifPresent(batch -> batch.copying.forEach(BackgroundWork::await));
        } catch (RuntimeException e) {
            cancel();
            throw e;
        }
    }

    /** Takes the result, if the copying is done. Throws what the copying has thrown. */
    public Optional<Result> poll() {
        Running done = running;
        if (done == null || !done.copying.stream().allMatch(BackgroundWork::isDone)) {
            return Optional.empty();
        }
        await();
        running = null;
        return Optional.of(done.result);
    }

    /** Stops the running compaction, if there is one, and deletes its files. */
    public void cancel() {
        Running stopped = running;
        running = null;
        if (stopped == null) {
            return;
        }
        // The last are stopped first, so that none begins only because another has made room.
        for (int i = stopped.copying.size() - 1; i >= 0; i--) {
            Rewrite rewrite = stopped.result.rewrites.get(i);
            stopped.copying.get(i).stop(() -> rewrite.discard(stopped.table));
        }
    }

    private void copy(Rewrite rewrite, RowLineage lineage, TableSchema tableSchema) {
        if (role == TableRole.JOURNAL) {
            JournalRows entries = new JournalRows(tableSchema);
            // Only the changes are sure to stand in the order of their keys.
            rewrite.copySorted(
                    lineage, row -> (JournalRows.isChange(row) ? entries.key(row) : Key.NONE).bytes(), row -> false);
        } else {
            HistoryRows versions = new HistoryRows(tableSchema, lineage.table().schema());
            rewrite.copySorted(
                    lineage, row -> versions.identifier(row).bytes(), row -> versions.end(row) == Version.OPEN);
        }
    }
}
