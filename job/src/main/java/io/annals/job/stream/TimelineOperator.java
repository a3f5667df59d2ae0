package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.Pools;
import io.annals.connectors.TableFailure;
import io.annals.connectors.TableMetric;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.Prepared;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.lookup.FileIndexes;
import io.annals.connectors.iceberg.maintenance.Landings;
import io.annals.connectors.iceberg.maintenance.UnlandedFiles;
import io.annals.core.bytes.ByteCursor;
import io.annals.core.bytes.HeapShare;
import io.annals.core.bytes.SortBuffer;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.row.Key;
import io.annals.core.timeline.Timeline;
import io.annals.job.batch.ReplayOperator;
import io.annals.job.operator.ClassUnloading;
import io.annals.job.stream.state.CatchUp;
import io.annals.job.stream.state.RoundWriter;
import io.annals.job.stream.state.StateEdits;
import io.annals.job.stream.state.TimelineStore;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Consumer;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.BooleanSerializer;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Keeps its keys' timelines, for all tables of an entry. It gathers entries until the next checkpoint, or until its buffer is
 * full, and then takes them in the order of their tables and keys. So a key's state is read and written once a round, a
 * version that opens and closes within a round is written once, and every file comes out sorted.
 *
 * <p>It assumes that no entry of a table comes between a notice to {@linkplain CatchUp catch up} and its answer.
 */
public class TimelineOperator extends AbstractStreamOperator<TaskReport>
        implements OneInputStreamOperator<StreamItem, TaskReport> {

    /** So that one large table's catch-up does not hold up all others. */
    private static final int CATCH_UPS_AT_ONCE = 2;

    /** Input has stalled when none has come for so long. */
    public static final long STALL_MILLIS = 250;

    /** A subtask that has not run for so long may have been taken for dead, and its tables claimed. */
    private static final long FREEZE_MILLIS = Beat.SILENCE.toMillis() / 3;

    private final EntrySpec spec;
    private transient TimelineStore store;
    private transient HeapShare heap;
    private transient SortBuffer<StreamItem.Entry> buffer;
    private transient Map<String, TableTimelines.Context> contexts;
    private transient Map<Integer, TableTimelines> bySlot;
    private transient MailboxExecutor mailbox;
    private transient NoticeReader notices;
    private transient ThreadPoolExecutor catchingUp;
    private transient ListState<Boolean> compactionDue;
    private transient ListState<String> wiped;
    private transient ScheduledFuture<?> stallWatch;
    private transient boolean receivedSinceLook;
    private transient long awakeAt;
    private transient Map<String, UnlandedFiles> unlanded;

    /** The tables whose epoch has not been checked since this subtask last stood still. */
    private transient Set<String> unchecked;

    /** The table whose round is being written. */
    private transient @Nullable TableTimelines current;

    public TimelineOperator(EntrySpec spec) {
        this.spec = spec;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        compactionDue = context.getOperatorStateStore()
                .getUnionListState(new ListStateDescriptor<>("compaction-due", BooleanSerializer.INSTANCE));
        wiped = context.getOperatorStateStore()
                .getUnionListState(new ListStateDescriptor<>("wiped-tables", StringSerializer.INSTANCE));
    }

    @Override
    public void open() throws Exception {
        ClassUnloading.arrange(getContainingTask());
        store = new TimelineStore(getRuntimeContext(), getKeyedStateBackend(), wiped.get());
        heap = new HeapShare();
        buffer = new SortBuffer<>(StreamItem.Entry.ENCODING);
        contexts = new ConcurrentHashMap<>();
        bySlot = new HashMap<>();
        unlanded = new ConcurrentHashMap<>();
        unchecked = new HashSet<>();
        awakeAt = getProcessingTimeService().getCurrentProcessingTime();
        mailbox = getContainingTask()
                .getMailboxExecutorFactory()
                .createExecutor(getOperatorConfig().getChainIndex());
        catchingUp = Pools.of(CATCH_UPS_AT_ONCE, "annals-catch-up " + spec.name());
        notices = new NoticeReader(getContainingTask().getEnvironment(), spec.uids());
        if (compactionDue.get().iterator().hasNext()) {
            store.compact(spec.name());
        }
        listen(this::hear);
        stallWatch = getProcessingTimeService()
                .scheduleWithFixedDelay(now -> endRoundIfStalled(), STALL_MILLIS, STALL_MILLIS);
    }

    /** The key is set when a change is applied, not when it arrives. */
    @Override
    public boolean hasKeyContext1() {
        return false;
    }

    @Override
    public void processElement(StreamRecord<StreamItem> record) {
        if (record.getValue() instanceof StreamItem.Entry entry) {
            table(entry.slot()).expect(entry.schema());
            byte[] key = entry.key().bytes();
            buffer.add(
                    spec.isPattern()
                            ? ByteBuffer.allocate(Short.BYTES + key.length)
                                    .putShort((short) entry.slot())
                                    .put(key)
                                    .array()
                            : key,
                    entry);
            receivedSinceLook = true;
            if (buffer.exceeds(bufferBytes())) {
                endRound();
            }
        } else if (record.getValue() instanceof StreamItem.Control control) {
            table(control.slot()).add((ControlEntry) control.entry());
        } else {
            report((TaskReport) record.getValue());
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) {
        endPart(checkpoint);
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
        super.notifyCheckpointComplete(checkpoint);
        contexts.values().forEach(context -> context.landings().complete(checkpoint));
        bySlot.values().forEach(table -> table.owner().startCompaction());
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        compactionDue.update(store.isCompacting() ? List.of(true) : List.of());
        wiped.update(store.wiped());
    }

    @Override
    public void finish() {
        bySlot.values().forEach(table -> table.owner().rest());
        endPart(Long.MAX_VALUE);
    }

    @Override
    public void close() throws Exception {
        if (stallWatch != null) {
            stallWatch.cancel(false);
        }
        if (notices != null) {
            notices.close();
            catchingUp.shutdownNow();
            IOUtils.closeAllQuietly(bySlot.values());
            contexts.values().forEach(context -> context.indexes().close());
        }
        IOUtils.closeAllQuietly(store, heap);
        super.close();
        if (catchingUp != null) {
            Pools.awaitEnd(catchingUp);
            // Flink ends the whole process if a task takes too long to close, as this would with a catalog that hangs.
            ThreadPoolExecutor cleaning = Pools.of(1, "annals-clean-up " + spec.name());
            unlanded.values().forEach(files -> cleaning.execute(files::deleteIfErased));
            cleaning.shutdown();
            Pools.awaitEnd(cleaning);
        }
    }

    protected long bufferBytes() {
        return heap.bytes();
    }

    /** A pattern's tables catch up while others fill the buffer. */
    protected long sorterBytes() {
        return heap.bytes() / (spec.isPattern() ? 2 * CATCH_UPS_AT_ONCE : 1);
    }

    protected void listen(Consumer<Notice> out) {
        notices.listen(out);
    }

    protected void beforeChange(Key key, ChangeEntry change, Timeline timeline) {}

    private void endPart(long checkpoint) {
        endRound();
        for (TableTimelines table : bySlot.values()) {
            List<Prepared> parts = new ArrayList<>();
            orPark(table, () -> table.owner().prepare(checkpoint).ifPresent(parts::add));
            for (Prepared part : parts) {
                unlandedOf(table).add(checkpoint, part);
                report(new TaskReport.Written(table.table(), part));
            }
        }
    }

    /**
     * A subtask whose buffer is full holds up the sources until its round is written. The others are then nearly full too,
     * and would take their turns one after the other if they waited for that.
     */
    private void endRoundIfStalled() {
        noteAwake();
        if (!receivedSinceLook && buffer.exceeds(bufferBytes() / 2)) {
            endRound();
        }
        receivedSinceLook = false;
    }

    private void endRound() {
        ByteCursor packed = new ByteCursor();
        buffer.drain(entry -> {
            TableTimelines table = table(entry.slot());
            if (!table.equals(current)) {
                finishTable();
                current = table;
                orPark(table, () -> checkEpochAfterFreeze(table));
            }
            orPark(table, () -> table.writer().add(entry.key(), Decoded.read(packed.moveTo(entry.packed(), 0))));
        });
        finishTable();
        Sorter.Budget budget = budget(sorterBytes() / 4);
        bySlot.values().forEach(table -> orPark(table, () -> table.applyTruncates(budget)));
    }

    private void noteAwake() {
        long now = getProcessingTimeService().getCurrentProcessingTime();
        if (now - awakeAt > FREEZE_MILLIS) {
            unchecked.addAll(contexts.keySet());
        }
        awakeAt = now;
    }

    /** The buffer may hold keys that were erased while this subtask stood still. The job then starts over without writing them. */
    private void checkEpochAfterFreeze(TableTimelines table) {
        noteAwake();
        if (unchecked.contains(table.table())) {
            spec.open(table.table(), unlandedOf(table).epoch(), List.of()).close();
            unchecked.remove(table.table());
        }
    }

    private UnlandedFiles unlandedOf(TableTimelines table) {
        return requireNonNull(unlanded.get(table.table()));
    }

    private void finishTable() {
        if (current != null) {
            orPark(current, current::endRound);
            current = null;
        }
    }

    /** Takes a step of a table's round, unless one has failed. The committer hears of a failure before the next barrier. */
    private void orPark(TableTimelines table, Runnable step) {
        try {
            if (!table.hasFailed()) {
                step.run();
            }
        } catch (RuntimeException e) {
            TableFailure failure = spec.parkOrThrow(table.table(), e);
            table.fail();
            report(new TaskReport.RoundFailed(table.table(), failure));
        }
    }

    /** The task's thread may be waiting to hear of a commit. */
    private void hear(Notice notice) {
        if (notice instanceof Notice.Landed landed) {
            Optional.ofNullable(contexts.get(notice.table()))
                    .ifPresent(context -> context.landings().land(landed.checkpoint(), landed.refused()));
            Optional.ofNullable(unlanded.get(notice.table())).ifPresent(files -> files.land(landed.checkpoint()));
        } else {
            mailbox.execute(() -> obey(notice), "take a notice");
        }
    }

    private void obey(Notice notice) {
        if (notice instanceof Notice.CatchUp order) {
            IOUtils.closeQuietly(bySlot.remove(order.slot()));
            unlanded.put(
                    order.table(),
                    new UnlandedFiles(spec.entry().locate(order.table()), order.epoch(), spec.topics() == null));
            TableTimelines.Context context = contexts.computeIfAbsent(
                    order.table(),
                    table -> new TableTimelines.Context(
                            spec,
                            table,
                            KeyGroups.ofSubtask(getRuntimeContext().getTaskInfo()),
                            store.table(spec.statePrefix(table)),
                            RoundWriter.Counters.register(getMetricGroup(), table),
                            this::beforeChange,
                            new Landings(),
                            TableMetric.MAINTENANCE_FAILURES.counter(getMetricGroup(), table),
                            new FileIndexes(budget(0).folder())));
            inBackground(() -> catchUpOrFail(order, context));
        } else if (notice instanceof Notice.Rest order) {
            table(order.slot()).owner().rest();
            report(new TaskReport.Rested(order.table()));
        } else if (notice instanceof Notice.Forget) {
            StateEdits edits = new StateEdits(store.table(spec.statePrefix(notice.table())), mailbox);
            inBackground(() -> {
                long removed = edits.removeIf(key -> true);
                edits.finish();
                mailbox.execute(() -> answer(notice, new CatchUp.Outcome(0, removed > 0)), "end forgetting");
            });
        }
    }

    private void catchUp(Notice.CatchUp order, TableTimelines.Context context) {
        try (HistoryTables tables = spec.open(order.table(), order.epoch(), List.of())) {
            CatchUp catchUp = new CatchUp(
                    tables, context.groups(), budget(sorterBytes()), new StateEdits(context.state(), mailbox));
            CatchUp.Outcome outcome = catchUp.run(order.plan(), piece -> {
                // It is committed before any checkpoint's part.
                requireNonNull(unlanded.get(order.table())).add(-1, Prepared.of(piece.written()));
                mailbox.execute(() -> report(new TaskReport.Replayed(order.table(), piece)), "report a difference");
            });
            Pools.await(mailbox.submit(
                    () -> {
                        bySlot.put(order.slot(), new TableTimelines(context, tables.share(), catchUp.control()));
                        answer(order, outcome);
                    },
                    "end catching up"));
        }
    }

    /** Under a pattern, a table that cannot be replayed is parked alone. */
    private void catchUpOrFail(Notice.CatchUp order, TableTimelines.Context context) {
        try {
            catchUp(order, context);
        } catch (RuntimeException e) {
            TableFailure failure = spec.parkOrThrow(order.table(), e);
            mailbox.execute(
                    () -> {
                        report(new StreamItem.Failed(order.table(), failure));
                        report(new TaskReport.CaughtUp(
                                order.table(), getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks(), 0));
                    },
                    "give a table up");
        }
    }

    private void answer(Notice notice, CatchUp.Outcome outcome) {
        store.table(spec.statePrefix(notice.table())).markLevel();
        if (outcome.erased()) {
            Optional.ofNullable(contexts.get(notice.table()))
                    .ifPresent(context -> context.indexes().close());
            store.compact(spec.name());
        }
        report(new TaskReport.CaughtUp(
                notice.table(), getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks(), outcome.keys()));
    }

    private void inBackground(Runnable work) {
        catchingUp.execute(() -> {
            try {
                work.run();
            } catch (RuntimeException | Error failure) {
                failTask(failure);
            }
        });
    }

    private void failTask(Throwable failure) {
        try {
            mailbox.execute(() -> ExceptionUtils.rethrowException(failure), "fail");
        } catch (RejectedExecutionException e) {
            LOG.debug("Catching up ended with its task", failure);
        }
    }

    private TableTimelines table(int slot) {
        return requireNonNull(bySlot.get(slot));
    }

    private Sorter.Budget budget(long bytes) {
        return ReplayOperator.budget(getContainingTask().getEnvironment(), bytes);
    }

    private void report(TaskReport report) {
        output.collect(new StreamRecord<>(report));
    }
}
