package io.annals.job.query;

import io.annals.core.Pools;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;

/** Has a thread of its own produce values, a little ahead of the caller's thread, which consumes them. */
final class Prefetch<T> {
    private static final int BATCH = 512;
    private static final int BATCH_BYTES = 1 << 18;

    /** An empty batch is the last. */
    private final BlockingQueue<List<T>> ready = new ArrayBlockingQueue<>(16);

    private final ToIntFunction<T> size;
    private List<T> batch = new ArrayList<>();
    private long bytes;

    private Prefetch(ToIntFunction<T> size) {
        this.size = size;
    }

    /** A failure of either side ends both, and is thrown. A value's size is about its bytes. */
    static <T> void run(Consumer<Consumer<T>> producer, ToIntFunction<T> size, Consumer<T> out) {
        Prefetch<T> prefetch = new Prefetch<>(size);
        ThreadPoolExecutor thread = Pools.of(1, "annals-prefetch");
        try {
            Future<?> producing = Pools.submit(thread, () -> prefetch.produce(producer));
            for (List<T> next = prefetch.ready.take(); !next.isEmpty(); next = prefetch.ready.take()) {
                next.forEach(out);
            }
            Pools.await(producing);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException();
        } finally {
            thread.shutdownNow();
            prefetch.ready.clear();
            Pools.awaitEnd(thread);
        }
    }

    private void produce(Consumer<Consumer<T>> producer) {
        try {
            producer.accept(value -> {
                batch.add(value);
                bytes += size.applyAsInt(value);
                if (batch.size() == BATCH || bytes > BATCH_BYTES) {
                    handOver();
                }
            });
            if (!batch.isEmpty()) {
                handOver();
            }
        } finally {
            batch.clear();
            handOver();
        }
    }

    private void handOver() {
        try {
            ready.put(batch);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException();
        }
        batch = new ArrayList<>(BATCH);
        bytes = 0;
    }
}
