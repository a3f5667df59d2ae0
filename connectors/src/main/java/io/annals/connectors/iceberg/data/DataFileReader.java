package io.annals.connectors.iceberg.data;

import io.annals.core.UserException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.data.parquet.InternalReader;
import org.apache.iceberg.encryption.EncryptingFileIO;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.parquet.ParquetReader;
import org.apache.iceberg.parquet.ParquetValueReader;
import org.apache.iceberg.shaded.org.apache.parquet.ParquetReadOptions;
import org.apache.iceberg.shaded.org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.iceberg.shaded.org.apache.parquet.schema.MessageType;
import org.apache.iceberg.types.TypeUtil;

/** Reads the rows of a table's files, each with its position, straight from Parquet. */
public final class DataFileReader {
    /** Takes a row, which is only valid during the call. */
    public interface Visitor {
        void visit(StructLike row, int position);
    }

    private DataFileReader() {}

    public static List<FileScanTask> plan(TableScan scan) {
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

    /** Visits the rows that no delete file removes. The filter only serves to skip row groups. */
    public static void read(Table table, FileScanTask task, Schema projection, Expression filter, Visitor visitor) {
        BitSet dead = deleted(table, task.file(), task.deletes());
        read(table, task.file(), projection, filter, (row, position) -> {
            if (!dead.get(position)) {
                visitor.visit(row, position);
            }
        });
    }

    /** Visits every row of a file, deleted or not. */
    public static void read(Table table, DataFile file, Schema projection, Expression filter, Visitor visitor) {
        int last = projection.columns().size();
        Schema withPosition = TypeUtil.join(projection, new Schema(MetadataColumns.ROW_POSITION));
        try (CloseableIterable<StructLike> rows = open(table, file, withPosition, filter)) {
            for (StructLike row : rows) {
                visitor.visit(row, Math.toIntExact(row.get(last, Long.class)));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static BitSet deleted(Table table, DataFile file, List<DeleteFile> deletes) {
        BitSet dead = new BitSet();
        if (!deletes.isEmpty()) {
            new BaseDeleteLoader(io(table)::newInputFile)
                    .loadPositionDeletes(deletes, file.location())
                    .forEach(position -> dead.set(Math.toIntExact(position)));
        }
        return dead;
    }

    /** Iceberg's builder cannot be told to verify page checksums. An encrypted file needs it, and has checks of its own. */
    private static CloseableIterable<StructLike> open(
            Table table, DataFile file, Schema projection, Expression filter) {
        InputFile input = io(table).newInputFile(file);
        Function<MessageType, ParquetValueReader<?>> reader = stored -> InternalReader.create(projection, stored);
        if (file.keyMetadata() != null) {
            return Parquet.read(input)
                    .project(projection)
                    .filter(filter)
                    .reuseContainers()
                    .createReaderFunc(reader)
                    .build();
        }
        ParquetReadOptions options = ParquetReadOptions.builder(new PlainParquetConfiguration())
                .usePageChecksumVerification()
                .build();
        return new ParquetReader<>(input, projection, options, reader, NameMapping.empty(), filter, true, true);
    }

    private static EncryptingFileIO io(Table table) {
        return EncryptingFileIO.combine(table.io(), table.encryption());
    }

    private static void check(Table table, FileScanTask task) {
        boolean equality = task.deletes().stream().anyMatch(delete -> delete.content() == FileContent.EQUALITY_DELETES);
        if (equality || task.file().format() != FileFormat.PARQUET) {
            throw new UserException("Another engine wrote "
                    + (equality ? "equality deletes" : task.file().format() + " files")
                    + " to " + table.name() + ". Rewrite its data files as Parquet with that engine, then run"
                    + " 'annals rebuild'.");
        }
    }
}
