package io.annals.store.data;

import static java.util.Objects.requireNonNullElse;

import io.annals.core.Cursor;
import io.annals.core.bytes.Sorter;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.apache.iceberg.DataFile;

/** Puts the rows of many files in the order of their keys. A file that Annals has sorted by key is only merged with the others. */
public final class SortedFiles {
    /** A file that is being merged holds a row group as it is stored, and one unpacked page of each column. */
    private static final int HELD_FOR_A_STORED_BYTE = 3;

    private static final int LEAST_HELD_BYTES = 1 << 20;

    private SortedFiles() {}

    /**
     * Gives a sorter what some files have. The largest are merged, as many as its memory allows, and it sorts the rest.
     *
     * @param order bytes that start with a value's key, and by which the sorted files are sorted
     */
    public static <T> void addTo(
            Sorter<T> sorter, List<DataFile> files, Function<DataFile, Cursor<T>> read, Function<T, byte[]> order) {
        List<DataFile> largestFirst = files.stream()
                .sorted(Comparator.comparingLong(file -> -file.recordCount()))
                .toList();
        for (DataFile file : largestFirst) {
            if (KeyGroups.ofSorted(file).isPresent() && sorter.reserve(heldBytes(file))) {
                sorter.addSorted(read.apply(file), order);
            } else {
                read.apply(file).forEach(value -> sorter.add(order.apply(value), value));
            }
        }
    }

    private static long heldBytes(DataFile file) {
        List<Long> rowGroups = requireNonNullElse(file.splitOffsets(), List.of());
        long stored = rowGroups.size() > 1 ? rowGroups.get(1) : file.fileSizeInBytes();
        return Math.max(LEAST_HELD_BYTES, HELD_FOR_A_STORED_BYTE * stored);
    }
}
