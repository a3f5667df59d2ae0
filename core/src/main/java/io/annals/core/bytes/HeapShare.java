package io.annals.core.bytes;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** A share in the quarter of the heap in which changes are gathered. All in this process split that evenly, however many there are. */
public final class HeapShare implements AutoCloseable {
    private static final long TOTAL = Runtime.getRuntime().maxMemory() / 4;
    private static final AtomicInteger HOLDERS = new AtomicInteger();

    private final AtomicBoolean closed = new AtomicBoolean();

    public HeapShare() {
        HOLDERS.incrementAndGet();
    }

    /** The size of this share, which shrinks when others take a share. */
    public long bytes() {
        return TOTAL / Math.max(1, HOLDERS.get());
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            HOLDERS.decrementAndGet();
        }
    }
}
