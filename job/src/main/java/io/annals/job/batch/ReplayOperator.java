package io.annals.job.batch;

import io.annals.core.replay.ReplayInput;
import io.annals.job.embedded.LiveMetrics;
import io.annals.job.operator.ClassUnloading;
import io.annals.job.operator.SubtaskInfo;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorAttributes;
import org.apache.flink.streaming.api.operators.OperatorAttributesBuilder;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.IOUtils;

/** A {@link ReplayTask} in a batch job. */
final class ReplayOperator extends AbstractStreamOperator<ReplayResult>
        implements OneInputStreamOperator<ReplayInput, ReplayResult> {
    private final ReplaySpec spec;
    private transient ReplayTask task;

    ReplayOperator(ReplaySpec spec) {
        this.spec = spec;
    }

    @Override
    public void open() {
        ClassUnloading.arrange(getContainingTask());
        task = new ReplayTask(
                spec,
                SubtaskInfo.keyGroups(getRuntimeContext().getTaskInfo()),
                SubtaskInfo.sorterBudget(getContainingTask().getEnvironment()),
                piece -> output.collect(new StreamRecord<>(piece)),
                getMetricGroup().counter(LiveMetrics.REPLAY_STEPS)::inc);
    }

    /** Flink's own sort compares most of these keys in full, and takes three times as long. */
    @Override
    public OperatorAttributes getOperatorAttributes() {
        return new OperatorAttributesBuilder()
                .setOutputOnlyAfterEndOfStream(true)
                .setInternalSorterSupported(true)
                .build();
    }

    /** There is no keyed state; the key only shares the inputs out. */
    @Override
    public boolean hasKeyContext1() {
        return false;
    }

    @Override
    public void processElement(StreamRecord<ReplayInput> record) {
        task.add(record.getValue());
    }

    @Override
    public void finish() {
        task.finish();
    }

    @Override
    public void close() throws Exception {
        super.close();
        IOUtils.closeQuietly(task);
    }
}
