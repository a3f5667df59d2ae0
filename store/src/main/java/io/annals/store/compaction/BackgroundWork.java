package io.annals.store.compaction;

import io.annals.core.Pools;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One piece of maintenance on an executor. Unlike a plain future, it can tell when cancelled work has really ended. */
public final class BackgroundWork {
    private static final Logger LOG = LoggerFactory.getLogger(BackgroundWork.class);
    private static final long PATIENCE_SECONDS = 20;

    private final String table;
    private final Future<?> task;
    /** Set by whichever comes first: the work's start, or a stop. */
    private final AtomicBoolean taken = new AtomicBoolean();

    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    public BackgroundWork(String table, Executor executor, Runnable work) {
        this.table = table;
        task = Pools.submit(executor, () -> {
            if (!taken.getAndSet(true)) {
                try {
                    work.run();
                } finally {
                    ended.complete(null);
                }
            }
        });
    }

    public boolean isDone() {
        return task.isDone();
    }

    /** Throws what the work has thrown. */
    public void await() {
        Pools.await(task);
    }

    /** Interrupts the work, and cleans up once it has ended. If it takes too long to end, the cleanup follows in the background. */
    public void stop(Runnable cleanup) {
        if (!taken.getAndSet(true)) {
            ended.complete(null);
        }
        task.cancel(true);
        if (endsInTime()) {
            cleanup.run();
        } else {
            LOG.warn(
                    "Maintenance of {} was told to stop, but still runs. What it writes is deleted when it ends",
                    table);
            Future<?> unused = ended.thenRunAsync(cleanup);
        }
    }

    private boolean endsInTime() {
        try {
            ended.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException | TimeoutException e) {
            return false;
        }
        return ended.isDone();
    }
}
