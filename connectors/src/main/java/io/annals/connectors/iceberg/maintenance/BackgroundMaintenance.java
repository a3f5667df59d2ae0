package io.annals.connectors.iceberg.maintenance;

import io.annals.connectors.iceberg.commit.TableCommit;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Maintains a job's tables between its commits, for as long as it is their writer. */
public final class BackgroundMaintenance implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(BackgroundMaintenance.class);

    private final TableCommit commits;
    private final Runnable onFailure;
    private final ExecutorService thread =
            Executors.newSingleThreadExecutor(new ExecutorThreadFactory("annals-maintenance"));
    private final AtomicBoolean due = new AtomicBoolean();

    public BackgroundMaintenance(TableCommit commits, Runnable onFailure) {
        this.commits = commits;
        this.onFailure = onFailure;
    }

    /** Has a pass made, soon. */
    public void nudge() {
        if (!due.getAndSet(true)) {
            thread.execute(() -> {
                due.set(false);
                try {
                    Maintenance.forJob(commits);
                } catch (RuntimeException e) {
                    if (!thread.isShutdown()) {
                        onFailure.run();
                        LOG.warn(
                                "Maintenance of {} failed, and is tried again after a commit",
                                commits.fence().table(),
                                e);
                    }
                }
            });
        }
    }

    @Override
    public void close() {
        thread.shutdownNow();
        try {
            thread.awaitTermination(20, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
