package io.annals.job.sink;

import io.annals.connectors.iceberg.commit.OwnStart;
import org.apache.flink.api.common.state.BroadcastState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeutils.base.BooleanSerializer;
import org.apache.flink.runtime.state.StateInitializationContext;

/** A mark in an operator's state. Flink calls every operator of a restored job restored, even one just added to it. */
final class StartMark {
    private StartMark() {}

    /** Looks for the mark, and sets it. Broadcast state reaches every subtask, and still works when some have finished. */
    static OwnStart.State renew(StateInitializationContext context) throws Exception {
        BroadcastState<Boolean, Boolean> mark = context.getOperatorStateStore()
                .getBroadcastState(
                        new MapStateDescriptor<>("started", BooleanSerializer.INSTANCE, BooleanSerializer.INSTANCE));
        OwnStart.State found = OwnStart.State.of(mark.entries());
        mark.put(true, true);
        return found;
    }
}
