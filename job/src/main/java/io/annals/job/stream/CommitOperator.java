package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.UserException;
import io.annals.job.operator.ClassUnloading;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.commons.io.function.Uncheck;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.apache.flink.runtime.source.event.SourceEventWrapper;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.CoordinatedOperatorFactory;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.SerializedValue;
import org.jspecify.annotations.Nullable;

/**
 * The end of an entry's stream. It ties an {@link EntryController} to Flink's checkpoints, its timers and its coordinators.
 *
 * <p>It is planned at parallelism 1, but Flink's reactive mode and autoscalers raise that. All reports go to the first subtask,
 * which gets all the state, and any others stay idle. A maximum parallelism of 1 would make Flink refuse earlier savepoints.
 */
final class CommitOperator extends AbstractStreamOperator<Void> implements OneInputStreamOperator<TaskReport, Void> {
    private static final long TICK_MILLIS = 200;

    private final EntrySpec spec;
    private transient ListState<byte[]> saved;

    /** Only the first subtask has one. */
    private transient @Nullable EntryController controller;

    private final ListAccumulator<String> parked = new ListAccumulator<>();
    private OptionalLong stoppingAt = OptionalLong.empty();
    private boolean ended;

    static final class Factory extends AbstractStreamOperatorFactory<Void>
            implements OneInputStreamOperatorFactory<TaskReport, Void>, CoordinatedOperatorFactory<Void> {
        private final EntrySpec spec;

        Factory(EntrySpec spec) {
            this.spec = spec;
            setChainingStrategy(ChainingStrategy.ALWAYS);
        }

        @Override
        @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // As Flink's interface has it.
        public <T extends StreamOperator<Void>> T createStreamOperator(StreamOperatorParameters<Void> parameters) {
            parameters
                    .getOperatorEventDispatcher()
                    .registerEventHandler(parameters.getStreamConfig().getOperatorID(), event -> {});
            return (T) new CommitOperator(parameters, spec);
        }

        @Override
        public OperatorCoordinator.Provider getCoordinatorProvider(String name, OperatorID id) {
            return new NoticeBoard.Provider(id);
        }

        @Override
        public Class<CommitOperator> getStreamOperatorClass(ClassLoader loader) {
            return CommitOperator.class;
        }
    }

    private CommitOperator(StreamOperatorParameters<Void> parameters, EntrySpec spec) {
        super(parameters);
        this.spec = spec;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        ClassUnloading.arrange(getContainingTask());
        saved = context.getOperatorStateStore()
                .getUnionListState(new ListStateDescriptor<>("tables", BytePrimitiveArraySerializer.INSTANCE));
        // Formats 1 and 2 have it in a list that Flink deals out among the subtasks, named as Flink's Sink V2 named it.
        ListState<byte[]> dealt = context.getOperatorStateStore()
                .getListState(new ListStateDescriptor<>("writer_raw_states", BytePrimitiveArraySerializer.INSTANCE));
        List<byte[]> all = new ArrayList<>();
        dealt.get().forEach(all::add);
        dealt.clear();
        if (!all.isEmpty()) {
            checkAlone(getRuntimeContext().getTaskInfo(), spec.name());
        }
        saved.get().forEach(all::add);
        saved.clear();
        if (getRuntimeContext().getTaskInfo().getIndexOfThisSubtask() > 0) {
            return;
        }
        Map<String, TableState> restored = new HashMap<>();
        for (byte[] bytes : all) {
            Map.Entry<String, TableState> table = spec.isPattern()
                    ? TableState.fromNamedBytes(bytes)
                    : Map.entry(spec.name(), TableState.fromBytes(bytes));
            restored.put(table.getKey(), table.getValue());
        }
        getRuntimeContext().addAccumulator(StreamGraphs.PARKED + spec.name(), parked);
        controller = new EntryController(
                spec,
                restored,
                notice -> send(spec.uids().commit(), notice),
                command -> send(spec.uids().source(), new SourceEventWrapper(command)),
                getMetricGroup());
    }

    /** Refuses an earlier format's state of a committer if Flink may have dealt it out among several subtasks. */
    static void checkAlone(TaskInfo task, String entry) {
        if (task.getNumberOfParallelSubtasks() > 1) {
            throw new UserException(
                    "This savepoint is from an earlier release, so the task 'commit " + entry
                            + "' must have parallelism 1 to restore it. Start from it once without automatic scaling, and take a new one.");
        }
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Flink fails the task if the callback throws.
    public void processElement(StreamRecord<TaskReport> record) {
        if (controller == null) {
            return;
        } else if (stoppingAt.isEmpty()) {
            controller.accept(record.getValue());
        }
        if (record.getValue() instanceof TaskReport.Restored) {
            getProcessingTimeService().scheduleWithFixedDelay(time -> tick(), TICK_MILLIS, TICK_MILLIS);
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) {
        if (controller != null) {
            controller.prepareCommit(checkpoint);
        }
    }

    @Override
    public OperatorSnapshotFutures snapshotState(
            long checkpoint, long time, CheckpointOptions options, CheckpointStreamFactory streams) throws Exception {
        if (options.getCheckpointType() instanceof SavepointType savepoint && savepoint.isSynchronous()) {
            stoppingAt = OptionalLong.of(checkpoint);
        }
        Map<String, TableState> state = controller == null ? Map.of() : controller.state();
        saved.update(state.entrySet().stream()
                .filter(table -> spec.isPattern() || table.getValue().position() != null)
                .map(table -> spec.isPattern()
                        ? table.getValue().toBytes(table.getKey())
                        : table.getValue().toBytes())
                .toList());
        return super.snapshotState(checkpoint, time, options, streams);
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
        super.notifyCheckpointComplete(checkpoint);
        if (controller != null) {
            controller.commitUpTo(checkpoint);
        }
        ended |= stoppingAt.equals(OptionalLong.of(checkpoint));
    }

    /** With checkpoints, a last one follows. */
    @Override
    public void finish() {
        if (controller == null) {
            return;
        }
        controller.checkFinished();
        if (!getOperatorConfig().isCheckpointingEnabled()) {
            controller.prepareCommit(Long.MAX_VALUE);
            controller.commitUpTo(Long.MAX_VALUE);
        }
        ended = true;
    }

    @Override
    public void close() throws Exception {
        if (controller != null) {
            controller.parked().forEach(parked::add);
            controller.close(ended);
        }
        super.close();
    }

    /** A job that is stopping takes no further step. */
    private void tick() {
        if (stoppingAt.isEmpty() && !ended) {
            requireNonNull(controller).tick();
        }
    }

    /** Flink lets a task write to any operator's coordinator, and drops what an earlier attempt has sent. */
    private void send(String uid, OperatorEvent event) {
        getContainingTask()
                .getEnvironment()
                .getOperatorCoordinatorEventGateway()
                .sendOperatorEventToCoordinator(Uids.operatorId(uid), Uncheck.get(() -> new SerializedValue<>(event)));
    }
}
