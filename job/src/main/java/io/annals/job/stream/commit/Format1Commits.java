package io.annals.job.stream.commit;

import io.annals.core.bytes.ByteCursor;
import io.annals.job.stream.protocol.TaskReport;
import io.annals.store.commit.Committable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.metrics.groups.InternalSinkCommitterMetricGroup;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.operators.sink.committables.CommittableCollectorSerializer;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Opens savepoints of format 1, which committed through Flink's Sink V2, whose committer was an operator of its own. This operator has
 * that one's uid. It hands any pending commits in its state to the {@link CommitOperator}, which follows it in the same task.
 */
public final class Format1Commits extends AbstractStreamOperator<TaskReport>
        implements OneInputStreamOperator<TaskReport, TaskReport> {
    private final String table;
    private transient List<Committable> pending;

    public Format1Commits(String table) {
        this.table = table;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        pending = new ArrayList<>();
        ListState<byte[]> state = context.getOperatorStateStore()
                .getListState(new ListStateDescriptor<>(
                        "streaming_committer_raw_states", BytePrimitiveArraySerializer.INSTANCE));
        // Flink does not let its collection be listed, so the commits are noted as it reads them.
        SimpleVersionedSerializer<Committable> noting = new SimpleVersionedSerializer<>() {
            @Override
            public int getVersion() {
                return 1;
            }

            @Override
            public byte[] serialize(Committable commit) {
                throw new UnsupportedOperationException("Format 1 is only read");
            }

            @Override
            public Committable deserialize(int format, byte[] bytes) {
                pending.add(Committable.read(format, new ByteCursor(bytes)));
                return pending.get(pending.size() - 1);
            }
        };
        for (byte[] bytes : state.get()) {
            SimpleVersionedSerialization.readVersionAndDeSerialize(
                    new CommittableCollectorSerializer<>(
                            noting,
                            0,
                            1,
                            InternalSinkCommitterMetricGroup.wrap(
                                    UnregisteredMetricsGroup.createOperatorMetricGroup())),
                    bytes);
        }
        state.clear();
        if (!pending.isEmpty()) {
            CommitOperator.checkAlone(getRuntimeContext().getTaskInfo(), table);
        }
        pending.sort(Comparator.comparingLong(commit -> commit.stamp().number()));
    }

    @Override
    public void open() {
        if (!pending.isEmpty()) {
            output.collect(new StreamRecord<>(new TaskReport.Restored(table, pending)));
        }
    }

    @Override
    public void processElement(StreamRecord<TaskReport> record) {
        output.collect(record);
    }
}
