package io.annals.connectors.iceberg.maintenance;

import io.annals.connectors.Pools;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One piece of maintenance, in the threads that all tables in this process share. */
final class BackgroundWork {
    private static final Logger LOG = LoggerFactory.getLogger(BackgroundWork.class);
    private static final ThreadPoolExecutor POOL = Pools.of(4, "annals-maintenance");
    private static final long PATIENCE_SECONDS = 20;

    private final String table;
    private final Future<?> future;

    /** Whichever comes first sets it: the work's start, or a stop. */
    private final AtomicBoolean taken = new AtomicBoolean();

    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    BackgroundWork(String table, Runnable work) {
        this.table = table;
        future = POOL.submit(() -> {
            if (!taken.getAndSet(true)) {
                try {
                    work.run();
                } finally {
                    ended.complete(null);
                }
            }
        });
    }

    boolean isDone() {
        return future.isDone();
    }

    /** Throws what the work has thrown. */
    void await() {
        Pools.await(future);
    }

    /** Interrupts the work, and cleans up once it has ended. If it takes too long to end, the cleanup follows in the background. */
    void stop(Runnable cleanup) {
        if (!taken.getAndSet(true)) {
            ended.complete(null);
        }
        future.cancel(true);
        if (endsInTime()) {
            cleanup.run();
        } else {
            LOG.warn(
                    "Maintenance of {} was told to stop, but still runs. What it writes is deleted when it ends",
                    table);
            Future<?> unused = ended.thenRunAsync(cleanup, POOL);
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
