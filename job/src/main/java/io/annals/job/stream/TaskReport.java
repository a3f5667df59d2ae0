package io.annals.job.stream;

import io.annals.connectors.TableFailure;
import io.annals.connectors.iceberg.commit.Committable;
import io.annals.connectors.iceberg.commit.Prepared;
import io.annals.job.batch.ReplayResult;
import io.annals.job.operator.WireType;
import java.io.Serializable;
import java.util.List;

/** What reaches an entry's committer, in line with the checkpoints' barriers. */
public sealed interface TaskReport extends Serializable
        permits TaskReport.Written,
                TaskReport.RoundFailed,
                TaskReport.Rested,
                TaskReport.Replayed,
                TaskReport.CaughtUp,
                TaskReport.Restored,
                StreamItem.Paused,
                StreamItem.Failed {
    WireType<TaskReport> TYPE = WireType.ofRare(TaskReport.class);

    String table();

    /** A subtask's part of the checkpoint whose barrier follows. */
    record Written(@Override String table, Prepared part) implements TaskReport {}

    /** A subtask has lost some of a table's entries, so no part of the checkpoint whose barrier follows may be committed. */
    record RoundFailed(@Override String table, TableFailure failure) implements TaskReport {}

    /** A subtask compacts no more. */
    record Rested(@Override String table) implements TaskReport {}

    /** A piece of the difference that a catch-up has found. */
    record Replayed(@Override String table, ReplayResult piece) implements TaskReport {}

    /** One of so many subtasks has done as a notice said, by replacing so many timelines. */
    record CaughtUp(@Override String table, int subtasks, long keys) implements TaskReport {}

    /** The pending commits that a savepoint of format 1 had apart from the committer's state. It comes first, at every start. */
    record Restored(@Override String table, List<Committable> pending) implements TaskReport {}
}
