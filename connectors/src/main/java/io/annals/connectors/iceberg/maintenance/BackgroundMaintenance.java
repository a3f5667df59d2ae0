package io.annals.connectors.iceberg.maintenance;

import io.annals.connectors.iceberg.commit.TableCommit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Does the maintenance of a job's tables that no subtask does, between its commits, for as long as it is their writer. */
public final class BackgroundMaintenance implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(BackgroundMaintenance.class);

    private final TableCommit commits;
    private final int subtasks;
    private final Runnable onFailure;
    private @Nullable BackgroundWork pass;
    private boolean due;
    private boolean closed;

    public BackgroundMaintenance(TableCommit commits, int subtasks, Runnable onFailure) {
        this.commits = commits;
        this.subtasks = subtasks;
        this.onFailure = onFailure;
    }

    /** Has a pass made, soon. */
    public synchronized void nudge() {
        due = true;
        if (pass == null) {
            next();
        }
    }

    @Override
    public void close() {
        BackgroundWork last;
        synchronized (this) {
            closed = true;
            last = pass;
        }
        if (last != null) {
            last.stop(() -> {}); // A pass deletes its own copies if it cannot commit them.
        }
    }

    private synchronized void next() {
        pass = due && !closed ? new BackgroundWork(commits.fence().table(), this::work) : null;
        due = false;
    }

    private void work() {
        try {
            Maintenance.forJob(commits, subtasks);
        } catch (RuntimeException e) {
            if (!isClosed()) {
                onFailure.run();
                LOG.warn(
                        "Maintenance of {} failed, and is tried again after a commit",
                        commits.fence().table(),
                        e);
            }
        } finally {
            next();
        }
    }

    private synchronized boolean isClosed() {
        return closed;
    }
}
