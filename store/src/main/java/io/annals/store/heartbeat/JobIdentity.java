package io.annals.store.heartbeat;

import io.annals.store.catalog.TakenOverException;
import java.io.Serializable;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a job knows of itself. It is part of the job graph, and so stays the same across restarts.
 *
 * @param predecessor the job that had the table when this one was planned, or null. Any other job that is found in the journal
 *     later has replaced this one.
 * @param plannedEpoch the table's epoch at planning. Taking over applies only to the writers that were there then.
 */
public record JobIdentity(
        String id, HeartbeatRecord.Role role, @Nullable String predecessor, long plannedEpoch, TakeoverPolicy takeover)
        implements Serializable {
    /** The identity towards a table that does not exist yet. */
    public JobIdentity(String id, HeartbeatRecord.Role role, TakeoverPolicy takeover) {
        this(id, role, null, 0, takeover);
    }

    /** The identity towards a table that has these writers at planning. */
    public JobIdentity after(Writers writers) {
        return new JobIdentity(
                id, role, writers.lastJob().map(HeartbeatRecord::id).orElse(null), writers.epoch(), takeover);
    }

    /** The epoch in which this job last had the table, if no other job has had it since. */
    public Optional<Long> lastEpoch(Writers writers) {
        return writers.lastJob().filter(last -> last.isOf(id)).map(HeartbeatRecord::epoch);
    }

    public void checkNotReplaced(Writers writers) {
        if (writers.lastJob()
                .filter(last -> !last.isOf(id) && !last.isOf(predecessor))
                .isPresent()) {
            throw new TakenOverException(writers.table());
        }
    }
}
