package io.annals.job.sink;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.OwnStart;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.bytes.Sorter;
import io.annals.core.row.Key;
import io.annals.core.timeline.HistoryRow;
import io.annals.core.timeline.NetEdits;
import io.annals.core.timeline.Timeline;
import io.annals.job.batch.ControlEntries;
import io.annals.job.batch.Replay;
import io.annals.job.batch.ReplayInput;
import io.annals.job.stream.KeyedChange;
import io.annals.job.stream.StreamGraphs;
import io.annals.job.stream.TimelineOperator;
import io.annals.job.stream.TimelineState;
import io.annals.job.stream.Upsert;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Timelines for a job that no command has prepared. Started without state, each subtask replays the journal for its
 * own keys, and its first round mends whatever a crash has left the history short of.
 */
final class OwnTimelineOperator extends TimelineOperator {
    private final OwnStart start;
    private final @Nullable StaleDeletes staleDeletes;

    private transient ListState<byte[]> suspects;
    private transient OwnStart.State given;
    private transient @Nullable Sorter<Upsert> corrections;

    OwnTimelineOperator(OwnStart start, @Nullable StaleDeletes staleDeletes) {
        super(start.planned().name(), start.planned().tableSchema(), new long[0], StreamGraphs.BUFFER_SHARE);
        this.start = start;
        this.staleDeletes = staleDeletes;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        given = StartMark.renew(context);
        suspects = context.getOperatorStateStore()
                .getUnionListState(new ListStateDescriptor<>("taken-back", BytePrimitiveArraySerializer.INSTANCE));
        for (byte[] suspect : suspects.get()) {
            if (staleDeletes != null) {
                staleDeletes.restore(suspect, this::isOwn);
            }
        }
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        suspects.update(staleDeletes == null ? List.of() : staleDeletes.save());
    }

    @Override
    protected long[] begin(TimelineState timelines) {
        try (HistoryTables tables = start.enter(given)) {
            JournalScan journal = tables.scanJournal();
            ControlEntries control = ControlEntries.read(journal, tables.tableSchema());
            if (given == OwnStart.State.NONE) {
                replay(journal, tables.scanHistory(), control, timelines);
            }
            return control.extractTimes();
        }
    }

    @Override
    protected void apply(KeyedChange change, Timeline timeline, NetEdits edits) {
        if (staleDeletes != null) {
            staleDeletes.check(change, timeline);
        }
        super.apply(change, timeline, edits);
    }

    @Override
    protected void flush() throws IOException {
        if (corrections != null) {
            corrections.drain(upsert -> output.collect(new StreamRecord<>(upsert)));
            output.collect(new StreamRecord<>(Upsert.END_OF_ROUND));
            corrections.close();
            corrections = null;
        }
        super.flush();
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) throws IOException {
        super.prepareSnapshotPreBarrier(checkpoint);
        if (staleDeletes != null) {
            staleDeletes.checkpoint();
        }
    }

    @Override
    public void finish() throws IOException {
        super.finish();
        if (staleDeletes != null) {
            staleDeletes.end();
        }
    }

    @Override
    public void close() throws Exception {
        super.close();
        IOUtils.closeQuietly(corrections);
    }

    private void replay(JournalScan journal, HistoryScan history, ControlEntries control, TimelineState timelines) {
        Sorter<Upsert> differences = new Sorter<>(Upsert::write, Upsert::read);
        corrections = differences;
        Replay replay = new Replay(control, List.of(), new Replay.Findings() {
            @Override
            public void differs(HistoryScan.@Nullable Stored old, @Nullable HistoryRow now) {
                Upsert upsert = new Upsert(old == null ? null : old.row(), now);
                differences.add(upsert.subject().key().bytes(), upsert);
            }

            @Override
            public void finished(Key key, Timeline timeline, Map<Long, byte[]> pages) {
                setCurrentKey(key);
                timelines.setHead(timeline.save());
                pages.forEach(timelines::write);
            }
        });
        try (Sorter<ReplayInput> items = ReplayInput.sorter(getContainingTask().getEnvironment())) {
            Consumer<@Nullable ReplayInput> take = item -> {
                if (item != null && isOwn(item.key())) {
                    items.add(item.sortKey(), item);
                }
            };
            journal.readAll(entry -> take.accept(ReplayInput.of(entry, control)));
            history.readAll(stored -> take.accept(new ReplayInput.Present(stored)));
            items.drain(replay::accept);
            replay.finish();
        }
    }

    private boolean isOwn(Key key) {
        TaskInfo task = getRuntimeContext().getTaskInfo();
        return task.getIndexOfThisSubtask()
                == KeyGroupRangeAssignment.assignKeyToParallelOperator(
                        key, task.getMaxNumberOfParallelSubtasks(), task.getNumberOfParallelSubtasks());
    }
}
