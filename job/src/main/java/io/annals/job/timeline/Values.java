package io.annals.job.timeline;

import org.jspecify.annotations.Nullable;

/** What the rules need to know about rows. Rows are canonical: equal values have equal bytes. */
public interface Values {
    /** Whether the row leaves no column out. */
    boolean isWhole(byte[] row);

    /** Fills what a row leaves out from the row under it, or with nulls if there is none. */
    byte[] overlay(byte[] row, byte @Nullable [] under);

    /** Whether a row repeats the one before it on the tracked columns. */
    boolean repeats(byte[] before, byte[] row);

    /** The row as the history holds it. */
    byte[] stored(byte[] row);
}
