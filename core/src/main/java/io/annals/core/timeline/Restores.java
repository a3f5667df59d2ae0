package io.annals.core.timeline;

import java.util.List;

/**
 * How far back positions in the source's log can be compared. They start over when a database is restored, so a high position
 * from before a restore does not follow a low one from after it.
 *
 * @param times the restores that the pipeline file declares, in their order
 */
public record Restores(List<Long> times) {
    /** The longest that a snapshot is taken to run, in microseconds. An older change with a higher position is from before a restore. */
    public static final long MAX_SNAPSHOT = 7 * 24 * Change.Logged.MAX_SHIFT;

    /** The last restore at or before a time, or the earliest of all times. */
    long before(long time) {
        for (int i = times.size() - 1; i >= 0; i--) {
            if (times.get(i) <= time) {
                return times.get(i);
            }
        }
        return Long.MIN_VALUE;
    }

    /** The earliest time of a change to which a snapshot read can yield. */
    long reachOf(Change read) {
        return Math.max(read.readAt() - MAX_SNAPSHOT, before(read.readAt()));
    }

    /** Whether a read yields to a change that has the given own time. */
    boolean yields(Change read, Change change, long time) {
        return time < read.readAt() && time >= reachOf(read) && change.followsInLog(read);
    }
}
