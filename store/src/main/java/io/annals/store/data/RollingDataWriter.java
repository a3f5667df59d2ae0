package io.annals.store.data;

import io.annals.core.bytes.Encoding;
import io.annals.core.bytes.Sorter;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.row.Struct;
import io.annals.store.parquet.ParquetAppender;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.commons.io.function.Uncheck;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * Writes rows to Parquet files of a table, by partition. The first few partitions each get an open file.
 * Rows of further ones are sorted aside, so that memory does not grow with the number of partitions.
 * A file's path does not name its partition, since a value may be longer than a path can be.
 */
public final class RollingDataWriter implements TableData.RowWriter {
    private static final int MAX_OPEN_FILES = 16;
    private static final int ROWS_BETWEEN_SIZE_CHECKS = 1000;

    private static final int LARGE_ROW_BYTES = 64 << 10;

    private final Table table;
    private final Schema schema;
    private final OutputFileFactory names;
    private final PartitionKey partition;
    /** The columns that the partition follows from, and a row that has just their values. */
    private final int[] sources;

    private final Struct sourceValues;
    private final long targetBytes;
    private final Map<PartitionKey, DataWriter<byte[]>> open = new HashMap<>();
    private final List<DataFile> finished = new ArrayList<>();
    private @Nullable Sorter<byte[]> aside;
    private long rows;
    private boolean largeRows;

    /** With no groups, the rows may come in any order. The schema is the table's, perhaps with further columns at its end. */
    public RollingDataWriter(Table table, Schema schema, @Nullable KeyGroups groups, long targetBytes) {
        this.table = table;
        this.schema = schema;
        this.names = fileNames(table, FileFormat.PARQUET, groups == null ? "" : groups.inName());
        this.partition = new PartitionKey(table.spec(), schema);
        this.sources = IntStream.range(0, schema.columns().size())
                .filter(column -> holdsSource(schema.columns().get(column), table.spec()))
                .toArray();
        this.sourceValues = new Struct(schema.columns().size());
        this.targetBytes = targetBytes;
    }

    static OutputFileFactory fileNames(Table table, FileFormat format, String note) {
        return OutputFileFactory.builderFor(table, 0, 0)
                .format(format)
                .suffix(note + signature(table))
                .build();
    }

    /** The part of a file's name that shows that Annals wrote it, and for which table. */
    public static String signature(Table table) {
        return "annals-" + table.uuid().toString().substring(0, 8);
    }

    public static long targetBytes(Table table) {
        return PropertyUtil.propertyAsLong(
                table.properties(),
                TableProperties.WRITE_TARGET_FILE_SIZE_BYTES,
                TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT);
    }

    /** The row has a cell for each of the schema's columns. */
    @Override
    public void write(byte[] row) {
        if (row.length > LARGE_ROW_BYTES && !largeRows) {
            finishOpenFiles();
            largeRows = true;
        }
        locate(row);
        if (open.size() < MAX_OPEN_FILES || open.containsKey(partition)) {
            writeToPartition(row);
            return;
        }
        if (aside == null) {
            aside = new Sorter<>(Encoding.BYTES);
        }
        Key byPartition = Key.of(CellCodec.row(table.spec().partitionType(), partition));
        aside.add(byPartition.then(rows++), row);
    }

    @Override
    public List<String> finish() {
        return DataFileJson.write(table, finishFiles());
    }

    /** Closes and returns the files written since the last call. */
    public List<DataFile> finishFiles() {
        finishOpenFiles();
        if (aside != null) {
            aside.drain(row -> {
                locate(row);
                if (!open.containsKey(partition)) {
                    finishOpenFiles();
                }
                writeToPartition(row);
            });
            aside.close();
            aside = null;
            finishOpenFiles();
        }
        List<DataFile> files = List.copyOf(finished);
        finished.clear();
        largeRows = false;
        return files;
    }

    @Override
    public void close() {
        if (aside != null) {
            aside.close();
            aside = null;
        }
        Leftovers.delete(table, finishFiles());
    }

    private static boolean holdsSource(NestedField column, PartitionSpec spec) {
        return spec.fields().stream().anyMatch(field -> new Schema(column).findField(field.sourceId()) != null);
    }

    private void locate(byte[] row) {
        for (int column : sources) {
            sourceValues.set(column, CellCodec.read(schema.columns().get(column).type(), Cells.at(row, column)));
        }
        partition.partition(sourceValues);
    }

    private void writeToPartition(byte[] row) {
        DataWriter<byte[]> writer = open.get(partition);
        if (writer == null) {
            PartitionKey copy = partition.copy();
            writer = create(copy);
            open.put(copy, writer);
        }
        writer.write(row);
        if ((++rows % ROWS_BETWEEN_SIZE_CHECKS == 0 || largeRows) && writer.length() >= targetBytes) {
            open.remove(partition);
            finish(writer);
        }
    }

    private DataWriter<byte[]> create(PartitionKey of) {
        EncryptedOutputFile file = names.newOutputFile();
        ParquetAppender appender = new ParquetAppender(file, schema, properties(), MetricsConfig.forTable(table));
        String location = file.encryptingOutputFile().location();
        return new DataWriter<>(appender, FileFormat.PARQUET, location, table.spec(), of, file.keyMetadata());
    }

    /** Parquet holds on to each row group's least and greatest value, whole, until the file is closed. */
    private Map<String, String> properties() {
        Map<String, String> settings = new HashMap<>(table.properties());
        if (largeRows) {
            schema.idToName().forEach((id, name) -> {
                Type type = schema.findType(id);
                if ((type instanceof Types.StringType || type instanceof Types.BinaryType)
                        && !schema.identifierFieldIds().contains(id)) {
                    settings.put(TableProperties.PARQUET_COLUMN_STATS_ENABLED_PREFIX + name, "false");
                }
            });
        }
        return settings;
    }

    private void finishOpenFiles() {
        List<DataWriter<byte[]>> writers = List.copyOf(open.values());
        open.clear();
        writers.forEach(this::finish);
    }

    private void finish(DataWriter<byte[]> writer) {
        Uncheck.run(writer::close);
        finished.add(writer.toDataFile());
    }
}
