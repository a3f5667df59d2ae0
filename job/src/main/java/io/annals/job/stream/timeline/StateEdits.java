package io.annals.job.stream.timeline;

import io.annals.core.Pools;
import io.annals.core.replay.MemoryPages;
import io.annals.core.row.Key;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Changes one table's state from another thread. It hands the changes to the task's thread in slices, so that checkpoints pass. */
final class StateEdits {
    private static final int KEYS_A_SLICE = 2000;
    private static final int BYTES_A_SLICE = 4 << 20;

    private final TimelineState state;
    private final Executor task;
    private List<Runnable> slice = new ArrayList<>();
    private long sliceBytes;
    private Future<?> applying = CompletableFuture.completedFuture(null);

    StateEdits(TimelineState state, Executor task) {
        this.state = state;
        this.task = task;
    }

    void put(Key key, byte[] head, MemoryPages pages) {
        later(
                () -> state.put(key, head, pages),
                head.length
                        + pages.pages().values().stream()
                                .mapToLong(page -> page.length)
                                .sum());
    }

    void remove(Key key) {
        later(() -> state.remove(key), 0);
    }

    /** Removes the timelines of the keys that pass a test, and returns their number. */
    long removeIf(Predicate<Key> unwanted) {
        long removed = 0;
        Supplier<List<Key>> keys = state.keys();
        for (List<Key> some = next(keys); !some.isEmpty(); some = next(keys)) {
            for (Key key : some) {
                if (unwanted.test(key)) {
                    removed++;
                    remove(key);
                }
            }
        }
        return removed;
    }

    /** Returns once all changes have been made. */
    void finish() {
        flush();
        Pools.await(applying);
    }

    private List<Key> next(Supplier<List<Key>> keys) {
        return Pools.await(Pools.call(task, keys::get));
    }

    private void later(Runnable change, long bytes) {
        slice.add(change);
        sliceBytes += bytes;
        if (slice.size() == KEYS_A_SLICE || sliceBytes > BYTES_A_SLICE) {
            flush();
        }
    }

    /** One slice is applied while the next is worked out. */
    private void flush() {
        List<Runnable> changes = slice;
        slice = new ArrayList<>();
        sliceBytes = 0;
        Pools.await(applying);
        applying = Pools.submit(task, () -> {
            changes.forEach(Runnable::run);
            state.flush();
        });
    }
}
