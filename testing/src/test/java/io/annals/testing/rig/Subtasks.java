package io.annals.testing.rig;

import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.JobIdentity;
import io.annals.connectors.iceberg.commit.TakeoverPolicy;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.core.AnnalsException;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.row.Key;
import io.annals.core.timeline.Timeline;
import io.annals.job.operator.KeySerializer;
import io.annals.job.operator.TableKey;
import io.annals.job.operator.TableKeySerializer;
import io.annals.job.stream.EntrySpec;
import io.annals.job.stream.Notice;
import io.annals.job.stream.StreamItem;
import io.annals.job.stream.TaskReport;
import io.annals.job.stream.TimelineOperator;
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

    public static EntrySpec spec(Project project) {
        return EntrySpec.ofSink(
                project.pipeline().entries().get(0),
                JobIdentity.plan("job", Beat.Role.SINK, null, TakeoverPolicy.RESPECT));
    }

    /** An operator with no saved state and its usual memory, that has caught up as the notice says. */
    public static KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> harness(
            EntrySpec spec, Notice.CatchUp notice) throws Exception {
        return harness(spec, notice, null, null);
    }

    /** An operator that has caught up as the notice says. */
    public static KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> harness(
            EntrySpec spec, Notice.CatchUp notice, Number bufferBytes, OperatorSubtaskState saved) throws Exception {
        var harness = opened(spec, notice, bufferBytes, saved);
        awaitCatchUp(harness);
        return harness;
    }

    /** An operator that has been told to catch up. With null for the bytes, it sizes its buffers as in a job. */
    public static KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> opened(
            EntrySpec spec, Notice.CatchUp notice, Number bufferBytes, OperatorSubtaskState saved) throws Exception {
        var harness = new KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport>(
                new Told(spec, notice, bufferBytes),
                item -> TableKey.of(item.key()),
                spec.entry().isPattern() ? TableKeySerializer.TYPE : KeySerializer.TYPE,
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

        private final Notice.CatchUp notice;
        private final Number bufferBytes;

        Told(EntrySpec spec, Notice.CatchUp notice, Number bufferBytes) {
            super(spec);
            this.notice = notice;
            this.bufferBytes = bufferBytes;
        }

        @Override
        protected long bufferBytes() {
            return bufferBytes == null ? super.bufferBytes() : bufferBytes.longValue();
        }

        @Override
        protected long sorterBytes() {
            return bufferBytes == null ? super.sorterBytes() : bufferBytes.longValue();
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
