package io.annals.testing.rig;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.StreamSupport;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FanoutDataWriter;
import org.apache.iceberg.io.OutputFileFactory;

/** What someone else might do to a table, with Iceberg's generic reader and writer and none of Annals' code. */
public final class OtherEngine {
    private OtherEngine() {}

    public static List<Record> read(Table table) {
        try (CloseableIterable<Record> records = IcebergGenerics.read(table).build()) {
            return StreamSupport.stream(records.spliterator(), false)
                    .map(Record::copy)
                    .collect(Collectors.toCollection(ArrayList::new));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Rewrites all rows, shuffled, open and closed together. Returns false if a writer's commit got in the way. */
    public static boolean compact(Table table) {
        table.refresh();
        Snapshot snapshot = table.currentSnapshot();
        List<DataFile> old = files(table);
        if (old.isEmpty()) {
            return false;
        }
        List<Record> rows = new ArrayList<>();
        try (CloseableIterable<Record> records =
                IcebergGenerics.read(table).useSnapshot(snapshot.snapshotId()).build()) {
            records.forEach(record -> rows.add(record.copy()));
            Collections.shuffle(rows, new Random(0));
            RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(snapshot.snapshotId());
            old.forEach(rewrite::deleteFile);
            write(table, rows).forEach(rewrite::addFile);
            rewrite.commit();
            return true;
        } catch (IOException | ValidationException | CommitFailedException e) {
            return false;
        }
    }

    /** Expires every snapshot but the current one. */
    public static void expire(Table table) {
        table.refresh();
        table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
    }

    /** Replaces the table's rows with edited ones. */
    public static void tamper(Table table, Consumer<List<Record>> edit) {
        List<Record> rows = read(table);
        edit.accept(rows);
        OverwriteFiles overwrite = table.newOverwrite().overwriteByRowFilter(Expressions.alwaysTrue());
        write(table, rows).forEach(overwrite::addFile);
        overwrite.commit();
    }

    public static List<FileScanTask> tasks(Table table) {
        try (CloseableIterable<FileScanTask> tasks =
                table.newScan().includeColumnStats().planFiles()) {
            return StreamSupport.stream(tasks.spliterator(), false).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static List<DataFile> files(Table table) {
        return tasks(table).stream().map(FileScanTask::file).toList();
    }

    /** Writes the rows to new files as compactly as it can, sorted and open ones apart, and commits nothing. */
    public static List<DataFile> freshCopy(Table table) {
        return read(table).stream()
                .sorted(Comparator.<Record, Integer>comparing(row -> (Integer) row.getField("id"))
                        .thenComparing(row -> (OffsetDateTime) row.getField("valid_from")))
                .collect(Collectors.groupingBy(row -> row.getField("is_current")))
                .values()
                .stream()
                .flatMap(rows -> write(table, rows).stream())
                .toList();
    }

    private static List<DataFile> write(Table table, List<Record> rows) {
        FanoutDataWriter<Record> writer = new FanoutDataWriter<>(
                new GenericFileWriterFactory.Builder(table).build(),
                OutputFileFactory.builderFor(table, 7, 7).build(),
                table.io(),
                Long.MAX_VALUE);
        PartitionKey partition = new PartitionKey(table.spec(), table.schema());
        InternalRecordWrapper wrapper = new InternalRecordWrapper(table.schema().asStruct());
        try (writer) {
            for (Record row : rows) {
                partition.partition(wrapper.wrap(row));
                writer.write(row, table.spec(), partition);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return writer.result().dataFiles();
    }
}
