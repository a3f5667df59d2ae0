package io.annals.core.timeline;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A row of the history, valid on {@code [start, end)}, in microseconds. */
public record Version(long start, long end, byte[] row) {
    /** The end of a version that has none. */
    public static final long OPEN = Long.MAX_VALUE;

    public boolean isOpen() {
        return end == OPEN;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Version that && start == that.start && end == that.end && Arrays.equals(row, that.row);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(start);
    }
}
