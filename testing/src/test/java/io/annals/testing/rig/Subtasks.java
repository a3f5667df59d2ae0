package io.annals.testing.rig;

import io.annals.core.Clock;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.problem.AnnalsException;
import io.annals.core.row.Key;
import io.annals.core.timeline.Timeline;
import io.annals.job.operator.TableKey;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.stream.protocol.Notice;
import io.annals.job.stream.protocol.StreamItem;
import io.annals.job.stream.protocol.TableGroupSpec;
import io.annals.job.stream.protocol.TaskReport;
import io.annals.job.stream.protocol.TaskRuntime;
import io.annals.job.stream.timeline.TimelineOperator;
import io.annals.store.FakeClock;
import io.annals.store.data.KeyGroups;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.JobIdentity;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.WriterProcess;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackend;
import org.apache.flink.streaming.runtime.tasks.mailbox.TaskMailbox;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;

/** One subtask of the timeline operator on RocksDB, with no job around it. */
public final class Subtasks {
    private Subtasks() {}

    public static TableGroupSpec spec(Project project) {
        return spec(project, HeartbeatRecord.Role.SINK);
    }

    /** A timeline subtask never asks the source, so the spec has none. */
    public static TableGroupSpec spec(Project project, HeartbeatRecord.Role role) {
        TableGroup group = project.pipeline().groups().get(0);
        return new TableGroupSpec(
                group, new JobIdentity("job", role, TakeoverPolicy.RESPECT), Map.of(), null, group::locate);
    }

    /** An operator with no saved state and its usual memory, that has caught up as the notice says. */
    public static KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> harness(
            TableGroupSpec spec, Notice.CatchUp notice) throws Exception {
        return harness(spec, notice, null, null);
    }

    /** An operator that has caught up as the notice says. */
    public static KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> harness(
            TableGroupSpec spec, Notice.CatchUp notice, Number bufferBytes, OperatorSubtaskState saved)
            throws Exception {
        var harness = opened(spec, notice, bufferBytes, saved);
        awaitCatchUp(harness);
        return harness;
    }

    /** An operator that has been told to catch up. With null for the bytes, it sizes its buffers as in a job. */
    public static KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> opened(
            TableGroupSpec spec, Notice.CatchUp notice, Number bufferBytes, OperatorSubtaskState saved)
            throws Exception {
        var harness = new KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport>(
                new Told(spec, notice, bufferBytes),
                item -> TableKey.of(item.key()),
                spec.policy().keyType(),
                KeyGroups.COUNT,
                1,
                0);
        harness.setStateBackend(new EmbeddedRocksDBStateBackend());
        harness.setup(TaskReport.TYPE.createSerializer(null));
        if (saved != null) {
            harness.initializeState(saved);
        }
        harness.open();
        return harness;
    }

    public static void awaitCatchUp(KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> harness)
            throws Exception {
        while (harness.extractOutputValues().stream().noneMatch(TaskReport.CaughtUp.class::isInstance)) {
            harness.getTaskMailbox().take(TaskMailbox.MIN_PRIORITY).run();
        }
    }

    public static long keyCount(KeyedStateBackend<TableKey> backend) {
        try (Stream<TableKey> keys = backend.getKeys("head", VoidNamespace.INSTANCE)) {
            return keys.count();
        }
    }

    /** Hears its notices from the test, and fails at a change if the test asks for that. */
    public static final class Told extends TimelineOperator {
        public Consumer<Notice> listener;
        public int changesBeforeFailure = -1;
        /** How far its clock is ahead of the system's. */
        public volatile long frozenMillis;

        private final Notice.CatchUp notice;
        private final Number bufferBytes;

        Told(TableGroupSpec spec, Notice.CatchUp notice, Number bufferBytes) {
            super(spec);
            this.notice = notice;
            this.bufferBytes = bufferBytes;
        }

        @Override
        protected long heapBytes() {
            return bufferBytes == null ? super.heapBytes() : bufferBytes.longValue();
        }

        @Override
        protected TaskRuntime runtime(Executor workers) {
            Clock clock = new FakeClock() {
                @Override
                public long micros() {
                    return Clock.SYSTEM.micros() + 1000 * frozenMillis;
                }
            };
            TaskRuntime local = super.runtime(workers);
            return new TaskRuntime(
                    new WriterProcess(new WriterProcess.Id("test", 1, 1, null), clock, (task, delay) -> {}),
                    workers,
                    local.maintenance(),
                    local.metrics());
        }

        @Override
        protected void listen(Consumer<Notice> out) {
            listener = out;
            out.accept(notice);
        }

        @Override
        protected void beforeChange(Key key, ChangeEntry change, Timeline timeline) {
            if (changesBeforeFailure-- == 0) {
                throw new AnnalsException("No rule fits.");
            }
        }
    }
}
