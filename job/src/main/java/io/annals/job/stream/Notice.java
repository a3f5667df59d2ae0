package io.annals.job.stream;

import org.apache.flink.runtime.operators.coordination.OperatorEvent;

/** What a table's committer tells the tasks before it. Nothing is read or applied until it has spoken. */
public sealed interface Notice extends OperatorEvent {
    long epoch();

    /** Each timeline subtask is to bring its state level with the journal, and to report when it has. */
    record CatchUp(@Override long epoch, CatchUpPlan plan) implements Notice {}

    /** All have, so records may be read. */
    record Read(@Override long epoch) implements Notice {}
}
