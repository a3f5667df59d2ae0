package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.core.UserException;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Chains each checkpoint's files to the commit before, and stops when the tables have left that chain. */
final class CommitPlanner
        implements StatefulSinkWriter<WriteResult, CommitPosition>, CommittingSinkWriter<WriteResult, Committable> {
    private static final Logger LOG = LoggerFactory.getLogger(CommitPlanner.class);
    private static final long WATCH_MILLIS = 10_000;

    private final HistoryTables tables;
    private final Heartbeat heartbeat;
    private final String run = UUID.randomUUID().toString();
    private CommitPosition lineage;
    private WriteResult pending = WriteResult.NOTHING;
    private boolean closed;

    private CommitPlanner(HistoryTables tables, CommitPosition lineage) {
        this.tables = tables;
        this.lineage = lineage;
        this.heartbeat = Heartbeat.start(tables);
    }

    static CommitPlanner start(HistoryTables tables, CommitPosition lineage, ProcessingTimeService timers) {
        CommitPlanner planner = new CommitPlanner(tables, lineage);
        planner.watch(timers);
        return planner;
    }

    /** A writer with nothing to commit would otherwise never learn that it has been replaced. */
    @SuppressWarnings("FutureReturnValueIgnored") // Flink fails the task if the callback throws.
    private void watch(ProcessingTimeService timers) {
        timers.registerTimer(timers.getCurrentProcessingTime() + WATCH_MILLIS, time -> {
            if (!closed) {
                UserException validate = isCatalogUp() ? lineage.validate(tables) : null;
                if (validate != null) {
                    throw validate;
                }
                watch(timers);
            }
        });
    }

    /** Looking is not urgent, so an outage of the catalog does not fail a job that has nothing to commit. */
    private boolean isCatalogUp() {
        try {
            tables.refresh();
            return true;
        } catch (NoSuchTableException e) {
            throw new UserException(tables.name() + " or its journal has been dropped, so the job stops.");
        } catch (RuntimeException e) {
            LOG.warn("The catalog did not answer about {}, and is asked again", tables.name(), e);
            return false;
        }
    }

    @Override
    public void write(WriteResult written, Context context) {
        pending = pending.and(written);
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public Collection<Committable> prepareCommit() {
        if (pending.isEmpty()) {
            return List.of();
        }
        CommitStamp last =
                lineage.history().number() > lineage.journal().number() ? lineage.history() : lineage.journal();
        Committable commit = new Committable(lineage, last.next(run), pending);
        lineage = lineage.after(commit);
        pending = WriteResult.NOTHING;
        return List.of(commit);
    }

    @Override
    public List<CommitPosition> snapshotState(long checkpoint) {
        return List.of(lineage);
    }

    @Override
    public void close() {
        closed = true;
        heartbeat.close();
        tables.close();
    }
}
