package io.annals.store.iceberg;

import io.annals.core.Clock;

/** What a subtask has been told of its table's checkpoints and commits. Any thread may call it. */
final class CommitProgress {
    private static final long PATIENCE_MILLIS = 10_000;

    private long completed = -1;
    private long committed = -1;
    private long staleSince = -1;

    synchronized void complete(long checkpoint) {
        completed = Math.max(completed, checkpoint);
    }

    synchronized void commit(long checkpoint, long lastStale) {
        committed = Math.max(committed, checkpoint);
        staleSince = Math.max(staleSince, lastStale);
        notifyAll();
    }

    /** The last checkpoint that has been committed. */
    synchronized long committed() {
        return committed;
    }

    /** The last checkpoint at which a subtask's view of its files was out of date. */
    synchronized long staleSince() {
        return staleSince;
    }

    /** Whether a checkpoint has been committed. If it is complete, this waits a while for its commit, as the next checkpoint would anyway. */
    synchronized boolean await(long checkpoint) {
        long end = Clock.SYSTEM.steadyMillis() + PATIENCE_MILLIS;
        try {
            for (long left = PATIENCE_MILLIS;
                    committed < checkpoint && completed >= checkpoint && left > 0;
                    left = end - Clock.SYSTEM.steadyMillis()) {
                wait(left);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return committed >= checkpoint;
    }
}
