package io.annals.core.timeline;

import org.jspecify.annotations.Nullable;

/** What the rules need to know about rows. Rows are canonical: equal values have equal bytes. */
public interface Values {
    /** Whether the row says something of every column. */
    boolean isWhole(byte[] row);

    /** Fills what a row leaves out from a lower change at its instant, as far as that has it. */
    byte[] overlay(byte[] row, byte[] under);

    /** Fills all that a row says nothing of from the values before it, or with nulls if there are none. */
    byte[] resolve(byte[] row, byte @Nullable [] before);

    /** Whether resolved values repeat those before them on the tracked columns. */
    boolean repeats(byte[] before, byte[] row);

    /** Resolved values as the history holds them, given the row of the change that they are from. */
    byte[] stored(byte[] resolved, byte[] given);
}
