package io.annals.connectors.iceberg;

import io.annals.connectors.Refusal;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.jspecify.annotations.Nullable;

/** Chains each checkpoint's files to the commit before, and refuses state that the tables have left behind. */
final class CommitPlanner implements StatefulSinkWriter<Written, Lineage>, CommittingSinkWriter<Written, Commit> {
    private static final long WATCH_MILLIS = 10_000;

    private final Tables tables;
    private final Heartbeat heartbeat;
    private final String run = UUID.randomUUID().toString();
    private Lineage lineage;
    private Written pending = Written.NOTHING;
    private boolean closed;

    private CommitPlanner(Tables tables, Lineage lineage) {
        this.tables = tables;
        this.lineage = lineage;
        this.heartbeat = Heartbeat.start(tables);
    }

    static CommitPlanner start(Target target, @Nullable Lineage restored, ProcessingTimeService timers) {
        Tables tables = target.open();
        Refusal objection = objection(target, restored, tables);
        if (objection != null) {
            tables.close();
            throw objection;
        }
        CommitPlanner planner = new CommitPlanner(tables, restored == null ? Lineage.of(tables) : restored);
        planner.watch(timers);
        return planner;
    }

    private static @Nullable Refusal objection(Target target, @Nullable Lineage restored, Tables tables) {
        if (restored != null && restored.objection(tables) != null) {
            return restored.objection(tables);
        } else if (tables.epoch() != target.epoch()) {
            return GuardedCommit.takenOver(target.name());
        } else if (restored == null && !tables.isEmpty()) {
            return Lineage.missing(target.name());
        }
        return null;
    }

    /** A writer with nothing to commit would otherwise never learn that it has been replaced. */
    @SuppressWarnings("FutureReturnValueIgnored") // Flink fails the task if the callback throws.
    private void watch(ProcessingTimeService timers) {
        timers.registerTimer(timers.getCurrentProcessingTime() + WATCH_MILLIS, time -> {
            if (!closed) {
                tables.refresh();
                Refusal objection = lineage.objection(tables);
                if (objection != null) {
                    throw objection;
                }
                watch(timers);
            }
        });
    }

    @Override
    public void write(Written written, Context context) {
        pending = pending.and(written);
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public Collection<Commit> prepareCommit() {
        if (pending.isEmpty()) {
            return List.of();
        }
        Stamp last = lineage.history().number() > lineage.journal().number() ? lineage.history() : lineage.journal();
        Commit commit = new Commit(lineage, last.next(run), pending);
        lineage = lineage.after(commit);
        pending = Written.NOTHING;
        return List.of(commit);
    }

    @Override
    public List<Lineage> snapshotState(long checkpoint) {
        return List.of(lineage);
    }

    @Override
    public void close() {
        closed = true;
        heartbeat.close();
        tables.close();
    }
}
