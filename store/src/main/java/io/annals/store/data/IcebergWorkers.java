package io.annals.store.data;

import io.annals.core.Pools;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.MoreExecutors;

/**
 * Threads for the work that Iceberg does on several files at once. Iceberg sleeps 10 ms whenever it finds a task not done, which
 * adds up to most of a commit's time. Here {@code isDone} waits for the task instead.
 */
final class IcebergWorkers extends ThreadPoolExecutor {
    private static final int THREADS = Math.max(4, Runtime.getRuntime().availableProcessors());

    static final IcebergWorkers SHARED = new IcebergWorkers();

    private IcebergWorkers() {
        super(THREADS, THREADS, 5, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), Pools.daemons("annals-iceberg"));
        allowCoreThreadTimeOut(true);
    }

    static <T extends SnapshotUpdate<T>> T serve(T update) {
        return update.scanManifestsWith(SHARED).writeManifestsWith(SHARED, THREADS);
    }

    /** While it plans a scan, Iceberg sleeps 10 ms at a time until other threads have read the manifests. Local ones take less, so the caller's thread reads them. */
    static TableScan serve(TableScan scan) {
        return scan.table().location().matches("(?s)(/|file:).*")
                ? scan.planWith(MoreExecutors.newDirectExecutorService())
                : scan;
    }

    @Override
    protected <T> RunnableFuture<T> newTaskFor(Runnable task, T value) {
        CountDownLatch ended = new CountDownLatch(1);
        return new FutureTask<>(task, value) {
            @Override
            protected void done() {
                ended.countDown();
            }

            @Override
            public boolean isDone() {
                try {
                    ended.await();
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                }
                return super.isDone();
            }
        };
    }
}
