package io.annals.core.timeline;

import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import java.io.Serializable;

/** A row of the history table. An open version ends at {@link Micros#NONE}. */
public record HistoryRow(Key key, long start, long end, byte[] row) implements Serializable {
    /** The start of every row in a table that has no validity columns. */
    public static final long ALWAYS = Long.MIN_VALUE;

    public boolean isOpen() {
        return end == Micros.NONE;
    }

    public boolean isValidAt(long time) {
        return start <= time && time < end;
    }
}
