package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.commit.Committable;
import io.annals.connectors.iceberg.commit.Prepared;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.commit.TakenOverException;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.data.Leftovers;
import io.annals.connectors.iceberg.maintenance.BackgroundMaintenance;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Makes one commit of each checkpoint's files, chained to the one before, and commits it once the checkpoint is complete. It
 * assumes that its state is saved between the two, so that a restore can finish what a crash has cut short.
 */
final class CheckpointCommitter implements AutoCloseable {
    /** A checkpoint has no commit if its parts are only compactions. */
    private record Pending(@Nullable Committable commit, List<Prepared> parts) {}

    private final TableCommit commits;
    private final CommitMetrics metrics;
    private final Consumer<Notice> notices;
    private final BackgroundMaintenance maintenance;
    private final String run = UUID.randomUUID().toString();
    private final NavigableMap<Long, Pending> pending = new TreeMap<>();
    private final List<Prepared> gathered = new ArrayList<>();
    private CommitPosition position;
    private long refused = -1;

    /** The timelines must be level with the tables. */
    CheckpointCommitter(TableCommit commits, int subtasks, CommitMetrics metrics, Consumer<Notice> notices) {
        this.commits = commits;
        this.metrics = metrics;
        this.notices = notices;
        this.position = CommitPosition.of(commits.tables());
        this.maintenance = new BackgroundMaintenance(commits, subtasks, metrics::countMaintenanceFailure);
    }

    void add(Prepared part) {
        gathered.add(part);
    }

    void prepare(long checkpoint) {
        if (!gathered.isEmpty()) {
            WriteResult written =
                    gathered.stream().map(Prepared::written).reduce(WriteResult.NOTHING, WriteResult::and);
            Committable commit = written.isEmpty() ? null : position.next(run, written);
            pending.put(checkpoint, new Pending(commit, List.copyOf(gathered)));
            position = commit == null ? position : commit.after();
            gathered.clear();
        }
    }

    void commitUpTo(long checkpoint) {
        while (!pending.isEmpty() && pending.firstKey() <= checkpoint) {
            long next = pending.firstKey();
            Pending due = pending.firstEntry().getValue();
            boolean held = due.commit == null
                    || metrics.timeCommit(() -> commits.commit(requireNonNull(due.commit), due.parts));
            pending.remove(next);
            refused = commitRewrites(due.parts) && held ? refused : next;
            notices.accept(new Notice.Landed(commits.tables().name(), next, refused));
            maintenance.nudge();
        }
    }

    boolean hasPending() {
        return !pending.isEmpty();
    }

    TableState state() {
        return new TableState(
                position,
                pending.values().stream()
                        .flatMap(each -> Stream.ofNullable(each.commit))
                        .toList());
    }

    /** A restore would not commit the compactions that are left. */
    @Override
    public void close() {
        maintenance.close();
        pending.values().forEach(each -> each.parts.forEach(commits::discardRewrites));
        gathered.forEach(part -> discard(part, commits));
    }

    /** Deletes the files of a part that no checkpoint has, and none will have. */
    static void discard(Prepared part, TableCommit commits) {
        commits.discardRewrites(part);
        part.deletes().discard(commits.history().table());
        part.written().discard(commits.tables());
        Leftovers.delete(commits.history().table(), part.written().removalsFiles().stream());
    }

    /** A compaction that fails does not fail the job. */
    private boolean commitRewrites(List<Prepared> parts) {
        try {
            return commits.commitRewrites(parts);
        } catch (TakenOverException e) {
            throw e;
        } catch (RuntimeException e) {
            metrics.countMaintenanceFailure();
            LoggerFactory.getLogger(CheckpointCommitter.class)
                    .warn(
                            "A compaction of {} could not be committed",
                            commits.tables().name(),
                            e);
            return false;
        }
    }
}
