package io.annals.store.data;

import io.annals.core.problem.UserException;
import io.annals.store.parquet.CellReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.Set;
import java.util.function.ObjIntConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.encryption.EncryptingFileIO;
import org.apache.iceberg.encryption.NativeEncryptionInputFile;
import org.apache.iceberg.encryption.NativeEncryptionKeyMetadata;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.shaded.org.apache.parquet.ParquetReadOptions;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.PageReadStore;
import org.apache.iceberg.shaded.org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.iceberg.shaded.org.apache.parquet.crypto.FileDecryptionProperties;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.iceberg.shaded.org.apache.parquet.io.DelegatingSeekableInputStream;
import org.apache.iceberg.shaded.org.apache.parquet.io.SeekableInputStream;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.util.ByteBuffers;

/**
 * Reads the rows of a table's files as cells, each with its position. It goes to Parquet directly, since Iceberg's reader
 * can neither pass over pages nor verify their checksums.
 */
public final class DataFileReader {
    private interface RowTest {
        boolean test(byte[] row, int position);
    }

    private DataFileReader() {}

    /** The files of the table's current snapshot, with their columns' statistics. */
    public static List<FileScanTask> plan(Table table) {
        return plan(table.newScan().includeColumnStats());
    }

    static List<FileScanTask> plan(TableScan scan) {
        try (CloseableIterable<FileScanTask> tasks = scan.planFiles()) {
            List<FileScanTask> all = new ArrayList<>();
            for (FileScanTask task : tasks) {
                check(scan.table(), task);
                all.add(task);
            }
            return all;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Visits the rows of a file, deleted or not, but for those that the filters rule out. */
    public static void read(
            Table table,
            ContentFile<?> file,
            Schema projection,
            List<ColumnFilter> filters,
            ObjIntConsumer<byte[]> out) {
        readUntil(table, file, projection, filters, (row, position) -> {
            out.accept(row, position);
            return false;
        });
    }

    /** Whether any row of a file, deleted or not, passes a test. */
    public static boolean anyMatch(
            Table table, DataFile file, Schema projection, List<ColumnFilter> filters, Predicate<byte[]> test) {
        return filters.stream().allMatch(filter -> filter.mayMatch(file))
                && readUntil(table, file, projection, filters, (row, position) -> test.test(row));
    }

    private static boolean readUntil(
            Table table, ContentFile<?> file, Schema projection, List<ColumnFilter> filters, RowTest last) {
        InputFile input = file instanceof DeleteFile deletes
                ? io(table).newInputFile(deletes)
                : io(table).newInputFile((DataFile) file);
        try (ParquetFileReader parquet = open(input)) {

            long start = 0;
            for (int index = 0; index < parquet.getRowGroups().size(); index++) {
                BlockMetaData group = parquet.getRowGroups().get(index);
                CellReader cells = cellReader(parquet, group, projection);
                RowSelector selector = new RowSelector(parquet, index);
                RowRanges rows = group.getRowCount() == 0
                        ? RowRanges.EMPTY
                        : selector.readable(new PageSelector(parquet, filters).select(group));
                if (rows.rowCount() > 0 && !filters.isEmpty() && PageSelector.isIndexed(group)) {
                    // Parquet keeps the page index of just those columns that are requested when it is first needed.
                    parquet.setRequestedSchema(cells.columns());
                    parquet.getColumnIndexStore(index);
                    for (int i = 0; i < filters.size() && rows.rowCount() > 0; i++) {
                        rows = selector.narrow(rows, filters.get(i), projection);
                    }
                }
                if (rows.rowCount() > 0) {
                    parquet.setRequestedSchema(cells.columns());
                    PageReadStore pages = selector.open(rows, cells);
                    try (pages) {
                        for (PrimitiveIterator.OfLong row = rows.iterator(); row.hasNext(); ) {
                            if (last.test(cells.read(), Math.toIntExact(start + row.nextLong()))) {
                                return true;
                            }
                        }
                    }
                }
                start += group.getRowCount();
            }
            return false;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * A reader that passes over the plain columns that are all null in a row group, as half of a journal's are. Those read as null
     * without being decoded. A filter on such a column has ruled the row group out before any page is read.
     */
    private static CellReader cellReader(ParquetFileReader parquet, BlockMetaData group, Schema projection) {
        Set<String> empty = group.getColumns().stream()
                .filter(chunk ->
                        chunk.getPath().size() == 1 && chunk.getStatistics().getNumNulls() == chunk.getValueCount())
                .map(chunk -> chunk.getPath().toArray()[0])
                .collect(Collectors.toSet());
        MessageType all = parquet.getFileMetaData().getSchema();
        MessageType filled = new MessageType(
                all.getName(),
                all.getFields().stream()
                        .filter(column -> !empty.contains(column.getName()))
                        .toList());
        CellReader cells = new CellReader(projection, filled);
        return cells.columns().isEmpty() ? new CellReader(projection, all) : cells;
    }

    private static ParquetFileReader open(InputFile input) throws IOException {
        ParquetReadOptions.Builder options =
                ParquetReadOptions.builder(new PlainParquetConfiguration()).usePageChecksumVerification();
        if (input instanceof NativeEncryptionInputFile encrypted) {
            NativeEncryptionKeyMetadata key = encrypted.keyMetadata();
            options.withDecryption(FileDecryptionProperties.builder()
                    .withFooterKey(ByteBuffers.toByteArray(key.encryptionKey()))
                    .withAADPrefix(ByteBuffers.toByteArray(key.aadPrefix()))
                    .build());
            return ParquetFileReader.open(new Input(encrypted.encryptedInputFile()), options.build());
        }
        return ParquetFileReader.open(new Input(input), options.build());
    }

    static EncryptingFileIO io(Table table) {
        return EncryptingFileIO.combine(table.io(), table.encryption());
    }

    private static void check(Table table, FileScanTask task) {
        boolean equality = task.deletes().stream().anyMatch(delete -> delete.content() == FileContent.EQUALITY_DELETES);
        if (equality || task.file().format() != FileFormat.PARQUET) {
            throw new UserException("Another engine wrote "
                    + (equality ? "equality deletes" : task.file().format() + " files") + " to " + table.name()
                    + ". Rewrite its data files as Parquet with that engine, then run 'annals rebuild'.");
        }
    }

    private record Input(InputFile file) implements org.apache.iceberg.shaded.org.apache.parquet.io.InputFile {
        @Override
        public long getLength() {
            return file.getLength();
        }

        @Override
        public SeekableInputStream newStream() {
            org.apache.iceberg.io.SeekableInputStream stream = file.newStream();
            return new DelegatingSeekableInputStream(stream) {
                @Override
                public long getPos() throws IOException {
                    return stream.getPos();
                }

                @Override
                public void seek(long position) throws IOException {
                    stream.seek(position);
                }
            };
        }

        @Override
        public String toString() {
            return file.location();
        }
    }
}
