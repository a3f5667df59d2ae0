package io.annals.job.query;

import java.util.BitSet;

/** Takes what a {@link Diff} finds, item by item. An item is a key between two times, or a version that has been restated. */
interface DiffCounter {
    /** The item differs. {@code changed} has the places of the columns that do, and is empty for an item that was added or removed. */
    void difference(String change, BitSet changed);

    /** Something has happened to the item at a time, whether it lasted or not. */
    void change(long time);

    /** A version has begun, and differs in some columns from the version that it has closed. */
    void opened(BitSet changed);

    /** Ends the item, and returns whether it is to be listed. */
    boolean endItem();
}
