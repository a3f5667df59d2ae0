package io.annals.store;

import io.annals.store.commit.CommitPosition;
import java.io.Serializable;
import java.util.List;

/** Which timelines in a job's state differ from the journal, and so must be replaced before the job reads on. */
public sealed interface CatchUpPlan extends Serializable {
    /** No timeline differs. */
    record Nothing() implements CatchUpPlan {}

    /** Any timeline may differ, and so may the history. The reason is for the log. */
    record Everything(String reason) implements CatchUpPlan {}

    /**
     * The timelines of the keys that have been touched since a position differ. The history is right.
     *
     * @param position that of the last commit that both the state and the tables have
     * @param jobWentOn whether a job has committed since, perhaps in the same epoch
     * @param uncommitted the journal's files of commits that the state has and the tables do not. No entry in the journal names
     *     their keys, and their records would look like duplicates when they are read again.
     */
    record Since(CommitPosition position, boolean jobWentOn, List<String> uncommitted) implements CatchUpPlan {}
}
