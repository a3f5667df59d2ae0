package io.annals.core.replay;

/** A way in which a new reading of a file differs from the one before it. */
public enum Difference {
    /** A line gives an entry that it did not give. In an extract, a key has a row that had none. */
    MORE_ENTRIES,
    /** Such an entry loses a tie that it would win in a new file, since it has the rank of the first reading. */
    OUTRANKED_ADDITION,
    /** A line no longer gives its key. In an extract, a key has lost its row. */
    FEWER_ENTRIES,
    OTHER_TIMES,
    OTHER_VALUES,
    /** An entry has all the values that it had, and differs in something else, such as a new column. */
    MORE_DETAIL
}
