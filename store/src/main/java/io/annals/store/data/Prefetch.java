package io.annals.store.data;

import io.annals.core.Cursor;
import io.annals.core.Pools;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** A cursor whose next batch of values an executor fetches, while the caller takes the last. */
public final class Prefetch<T> implements Cursor<T> {
    private static final int BATCH_BYTES = 128 << 10;

    /** About what a value takes besides its size. */
    private static final int VALUE_BYTES = 32;

    private final Cursor<T> source;
    private final ToIntFunction<T> size;
    private final Executor executor;
    private Queue<T> ready = new ArrayDeque<>();

    /** Null once the source has ended. */
    private @Nullable Future<Queue<T>> coming;

    /** A value's size is about its bytes. */
    public Prefetch(Cursor<T> source, ToIntFunction<T> size, Executor executor) {
        this.source = source;
        this.size = size;
        this.executor = executor;
        coming = Pools.call(executor, this::fetch);
    }

    @Override
    public @Nullable T next() {
        if (ready.isEmpty() && coming != null) {
            ready = Pools.await(coming);
            coming = ready.isEmpty() ? null : Pools.call(executor, this::fetch);
        }
        return ready.poll();
    }

    private Queue<T> fetch() {
        Queue<T> batch = new ArrayDeque<>();
        for (long bytes = 0; bytes < BATCH_BYTES; ) {
            T value = source.next();
            if (value == null) {
                break;
            }
            batch.add(value);
            bytes += VALUE_BYTES + size.applyAsInt(value);
        }
        return batch;
    }
}
