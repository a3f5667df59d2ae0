package io.annals.store.data;

import io.annals.core.Cursor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Table;

/**
 * The Parquet files of an Iceberg table.
 *
 * @param deletes the delete files of each data file, by its location
 */
public record IcebergData(
        Table table, @Override Schema schema, @Override List<DataFile> files, Map<String, List<DeleteFile>> deletes)
        implements TableData {
    /** Lists the files of the table's current snapshot. The schema may have columns that the table is yet to get. */
    public static IcebergData forReading(Table table, Schema schema) {
        List<FileScanTask> tasks = DataFileReader.plan(table);
        List<DataFile> files = tasks.stream().map(FileScanTask::file).toList();
        Map<String, List<DeleteFile>> deletes = new HashMap<>();
        tasks.forEach(task -> deletes.putIfAbsent(task.file().location(), task.deletes()));
        return new IcebergData(SerializableTable.copyOf(table), schema, files, deletes);
    }

    /** Lists no files. */
    public static IcebergData forWriting(Table table) {
        return new IcebergData(SerializableTable.copyOf(table), table.schema(), List.of(), Map.of());
    }

    @Override
    public List<DataFile> parse(List<String> written) {
        return DataFileJson.read(table, written);
    }

    @Override
    public Optional<String> anyMissing(List<DataFile> some) {
        return DataFileJson.anyMissing(table, some);
    }

    @Override
    public Cursor<FileRow> rows(DataFile file, List<ColumnFilter> filters) {
        if (!filters.stream().allMatch(filter -> filter.mayMatch(file))) {
            return () -> null;
        }
        DeletedRows deleted = deleted(file);
        return new DataFileReader(
                table, file, schema, filters, filters.isEmpty() ? deleted.all()::get : deleted.onDemand());
    }

    @Override
    public Cursor<FileRow> head(DataFile file, int count) {
        return new DataFileReader(table, file, schema, List.of(), deleted(file).within(0, count)::get).first(count);
    }

    @Override
    public long countLive(DataFile file) {
        return file.recordCount() - deleted(file).all().cardinality();
    }

    @Override
    public boolean anyMatch(DataFile file, List<ColumnFilter> filters, Predicate<byte[]> test) {
        return DataFileReader.anyMatch(table, file, schema, filters, test);
    }

    @Override
    public RowWriter writer(KeyGroups groups) {
        return new RollingDataWriter(table, schema, groups, RollingDataWriter.targetBytes(table));
    }

    private DeletedRows deleted(DataFile file) {
        return new DeletedRows(table, file, deletes.getOrDefault(file.location(), List.of()));
    }
}
