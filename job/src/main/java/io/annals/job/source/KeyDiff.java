package io.annals.job.source;

import io.annals.core.row.Key;
import java.util.HashSet;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * How one key's rows differ from those that a reader has sent. Rows that turn out to be the same may be among them.
 *
 * @param rows by their starts
 * @param removed the starts of the rows that have gone, or have been written again
 */
record KeyDiff(Key key, Extent extent, NavigableMap<Long, Row> rows, Set<Long> removed) {
    /** Which of the key's rows the diff has. */
    enum Extent {
        /** Those that one commit has touched. */
        TOUCHED,
        /** All, so any other that has been sent must be deleted. */
        ALL,
        /** All, and the reader is known to have sent none. */
        NEW
    }

    /** A version's period, and its cells as {@link SourceRows} takes them. */
    record Row(long start, long end, byte[] cells) {}

    KeyDiff(Key key, Extent extent) {
        this(key, extent, new TreeMap<>(), new HashSet<>());
    }
}
