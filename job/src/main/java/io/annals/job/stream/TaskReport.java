package io.annals.job.stream;

import io.annals.connectors.iceberg.commit.Committable;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.job.batch.ReplayResult;
import io.annals.job.operator.WireType;
import java.io.Serializable;
import java.util.List;

/** What reaches a table's committer, in line with the checkpoints' barriers. */
public sealed interface TaskReport extends Serializable
        permits TaskReport.Written, TaskReport.Replayed, TaskReport.CaughtUp, TaskReport.Restored, StreamItem.Paused {
    WireType<TaskReport> TYPE = WireType.ofRare(TaskReport.class);

    /** The files of a round. */
    record Written(WriteResult files) implements TaskReport {}

    /** A piece of the difference that a catch-up has found. */
    record Replayed(ReplayResult piece) implements TaskReport {}

    /** One of so many subtasks has brought its state level with the journal, by replacing so many timelines. */
    record CaughtUp(int subtasks, long keys) implements TaskReport {}

    /** The pending commits that a savepoint of format 1 had apart from the committer's state. It comes first, at every start. */
    record Restored(List<Committable> pending) implements TaskReport {}
}
