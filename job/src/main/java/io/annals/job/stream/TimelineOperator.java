package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.core.bytes.SortBuffer;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.row.Key;
import io.annals.core.timeline.Timeline;
import io.annals.job.batch.ReplayOperator;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.BooleanSerializer;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Keeps its keys' timelines. It gathers entries until the next checkpoint, or until its buffer is full, and then takes them
 * in the order of their keys. So a key's state is read and written once a round, a version that opens and closes within a
 * round is written once, and every file comes out sorted.
 *
 * <p>It assumes that no entry comes between a notice to {@linkplain CatchUp catch up} and its answer.
 */
public class TimelineOperator extends AbstractStreamOperator<TaskReport>
        implements OneInputStreamOperator<StreamItem, TaskReport> {
    private static final long CLOSE_SECONDS = 30;

    private final StreamSpec spec;
    private transient TimelineState state;
    private transient SortBuffer<StreamItem.Entry> buffer;
    private transient RoundWriter.Counters counters;
    private transient MailboxExecutor mailbox;
    private transient NoticeReader notices;
    private transient ListState<Boolean> compactionDue;
    private transient ListState<Boolean> wiped;
    private transient @Nullable HistoryTables tables;
    private transient @Nullable RoundWriter round;
    private transient @Nullable Thread catchingUp;
    private transient @Nullable Stream<Key> listing;
    private transient @Nullable StateCompaction compaction;

    public TimelineOperator(StreamSpec spec) {
        this.spec = spec;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        compactionDue = context.getOperatorStateStore()
                .getUnionListState(new ListStateDescriptor<>("compaction-due", BooleanSerializer.INSTANCE));
        wiped = context.getOperatorStateStore()
                .getUnionListState(new ListStateDescriptor<>("wiped", BooleanSerializer.INSTANCE));
    }

    @Override
    public void open() throws Exception {
        state = new TimelineState(getRuntimeContext(), getKeyedStateBackend());
        state.wiped = wiped.get().iterator().hasNext();
        counters = RoundWriter.Counters.register(getMetricGroup(), spec.name());
        buffer = new SortBuffer<>(StreamItem.Entry.ENCODING, bufferBytes());
        mailbox = getContainingTask()
                .getMailboxExecutorFactory()
                .createExecutor(getOperatorConfig().getChainIndex());
        notices = new NoticeReader(getContainingTask().getEnvironment(), spec.uids());
        if (compactionDue.get().iterator().hasNext()) {
            compactState();
        }
        awaitNotice();
    }

    /** The key is set when a change is applied, not when it arrives. */
    @Override
    public boolean hasKeyContext1() {
        return false;
    }

    @Override
    public void processElement(StreamRecord<StreamItem> record) {
        if (record.getValue() instanceof StreamItem.Entry entry) {
            buffer.add(entry.key().bytes(), entry);
            if (buffer.isFull()) {
                endRound();
            }
        } else {
            report((TaskReport) record.getValue());
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) {
        endRound();
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        compactionDue.update(compaction == null || compaction.isDone() ? List.of() : List.of(true));
        wiped.update(state.wiped ? List.of(true) : List.of());
    }

    @Override
    public void finish() {
        endRound();
    }

    @Override
    public void close() throws Exception {
        if (notices != null) {
            notices.close();
        }
        if (catchingUp != null) {
            catchingUp.interrupt();
        }
        IOUtils.closeAllQuietly(listing, compaction, round, tables);
        super.close();
        if (catchingUp != null) {
            catchingUp.join(TimeUnit.SECONDS.toMillis(CLOSE_SECONDS));
        }
    }

    /** The buffers of all subtasks take the table's share together, should they be in one heap. */
    protected long bufferBytes() {
        int subtasks = Math.min(getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks(), 8);
        return (long) (Runtime.getRuntime().maxMemory() * spec.heapShare() / subtasks);
    }

    protected CompletableFuture<Notice.CatchUp> nextNotice() {
        return notices.next(Notice.CatchUp.class);
    }

    protected void beforeChange(Key key, ChangeEntry change, Timeline timeline) {}

    private void endRound() {
        if (buffer.size() > 0) {
            RoundWriter writer = requireNonNull(round);
            buffer.drain(writer::add);
            report(new TaskReport.Written(writer.finish()));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // It only fails once the task has ended.
    private void awaitNotice() {
        nextNotice().thenAccept(notice -> mailbox.execute(() -> beginCatchUp(notice), "begin to catch up"));
    }

    private void beginCatchUp(Notice.CatchUp notice) {
        IOUtils.closeAllQuietly(round, tables);
        round = null;
        HistoryTables opened = spec.open(notice.epoch());
        tables = opened;
        listing = state.keys();
        Iterator<Key> keys = listing.iterator();
        KeyGroups groups = KeyGroups.ofSubtask(getRuntimeContext().getTaskInfo());
        Sorter.Budget budget = ReplayOperator.budget(getContainingTask().getEnvironment(), spec.heapShare());
        CatchUp.TaskThread task = new CatchUp.TaskThread() {
            @Override
            public <T> Future<T> submit(Callable<T> step) {
                return mailbox.submit(step, "catch up");
            }
        };
        Runnable work = () -> {
            CatchUp catchUp = new CatchUp(opened, groups, budget, state, task);
            CatchUp.Outcome outcome = catchUp.run(
                    notice.plan(),
                    keys,
                    piece -> mailbox.execute(() -> report(new TaskReport.Replayed(piece)), "report a difference"));
            RoundWriter writer =
                    new RoundWriter(opened.target(), catchUp.control(), groups, state, counters, this::beforeChange);
            mailbox.execute(() -> endCatchUp(writer, outcome), "end catching up");
        };
        catchingUp = new Thread(work, "annals-catch-up " + spec.name());
        catchingUp.setUncaughtExceptionHandler((thread, failure) -> failTask(failure));
        catchingUp.start();
    }

    private void endCatchUp(RoundWriter writer, CatchUp.Outcome outcome) throws IllegalAccessException {
        IOUtils.closeQuietly(listing);
        listing = null;
        state.wiped = false;
        round = writer;
        if (outcome.erased()) {
            compactState();
        }
        report(new TaskReport.CaughtUp(
                getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks(), outcome.keys()));
        awaitNotice();
    }

    private void failTask(Throwable failure) {
        try {
            mailbox.execute(() -> ExceptionUtils.rethrowException(failure), "fail");
        } catch (RejectedExecutionException e) {
            LOG.debug("Catching up ended with its task", failure);
        }
    }

    private void compactState() throws IllegalAccessException {
        IOUtils.closeQuietly(compaction);
        compaction = StateCompaction.isRocksDb(getKeyedStateBackend())
                ? new StateCompaction(getKeyedStateBackend(), spec.name())
                : null;
    }

    private void report(TaskReport report) {
        output.collect(new StreamRecord<>(report));
    }
}
