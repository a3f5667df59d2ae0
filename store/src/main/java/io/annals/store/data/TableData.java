package io.annals.store.data;

import io.annals.core.Cursor;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ObjIntConsumer;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;

/** The data files of one table at one snapshot. Rows are read and written as cells, in the order of {@link #schema}. */
public interface TableData extends Serializable {
    /** Writes rows that come sorted by key. */
    interface RowWriter extends AutoCloseable {
        void write(byte[] row);

        /** Closes the files written since the last call, and returns them as {@link DataFileJson}. */
        List<String> finish();

        /** Deletes the files that {@link #finish} has not returned. */
        @Override
        void close();
    }

    Schema schema();

    /** The files that the snapshot has. */
    List<DataFile> files();

    /** The files that a {@link RowWriter} has returned, whether they have been committed or not. */
    List<DataFile> parse(List<String> written);

    /** The location of one of the files that has been deleted, if any has. */
    Optional<String> anyMissing(List<DataFile> files);

    /** A file's live rows. The filters only save work, so rows that fail them may come too. */
    Cursor<FileRow> rows(DataFile file, List<ColumnFilter> filters);

    /** The live rows among the first so many of a file. One that has more must have been written by Annals. */
    default Cursor<FileRow> head(DataFile file, int count) {
        return rows(file, List.of()).map(row -> row.position() < count ? row : null);
    }

    /** Visits the {@link #rows}, each with its position. */
    default void read(DataFile file, List<ColumnFilter> filters, ObjIntConsumer<byte[]> out) {
        rows(file, filters).forEach(row -> out.accept(row.cells(), row.position()));
    }

    /** The number of a file's rows that are not deleted. */
    default long countLive(DataFile file) {
        AtomicLong count = new AtomicLong();
        read(file, List.of(), (row, position) -> count.incrementAndGet());
        return count.get();
    }

    /** Whether any row of a file, deleted or not, passes a test. It stops at the first that does. */
    boolean anyMatch(DataFile file, List<ColumnFilter> filters, Predicate<byte[]> test);

    /** All keys of the writer's rows must be in the given groups. */
    RowWriter writer(KeyGroups groups);
}
