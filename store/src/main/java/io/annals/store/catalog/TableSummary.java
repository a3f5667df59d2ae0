package io.annals.store.catalog;

import java.util.Map;
import java.util.OptionalLong;
import java.util.function.ToLongFunction;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.PropertyUtil;

/**
 * What one version of an Iceberg table's metadata says about the table. The rules for claims and commits need nothing else.
 *
 * @param rolledBack whether someone has taken the table back to a snapshot from before Annals' last commit
 * @param snapshotMillis when the current snapshot was made, or -1 if there is none
 */
public record TableSummary(
        String uuid,
        Map<String, String> properties,
        boolean rolledBack,
        boolean empty,
        Size size,
        OptionalLong snapshotId,
        long snapshotMillis) {
    /** What the current snapshot is made of. Its records include deleted ones. */
    public record Size(long records, long files, long bytes) {
        public static final Size NONE = new Size(0, 0, 0);
    }

    public static TableSummary of(Table table) {
        return of(((HasTableOperations) table).operations().current());
    }

    public static TableSummary of(TableMetadata table) {
        Snapshot snapshot = table.currentSnapshot();
        Map<String, String> totals = snapshot == null ? Map.of() : snapshot.summary();
        ToLongFunction<String> total = name -> PropertyUtil.propertyAsLong(totals, name, 0);
        return new TableSummary(
                table.uuid(),
                table.properties(),
                StoredProperties.wasRolledBack(table),
                StoredProperties.records(snapshot) == 0,
                new Size(
                        total.applyAsLong(SnapshotSummary.TOTAL_RECORDS_PROP),
                        total.applyAsLong(SnapshotSummary.TOTAL_DATA_FILES_PROP)
                                + total.applyAsLong(SnapshotSummary.TOTAL_DELETE_FILES_PROP),
                        total.applyAsLong(SnapshotSummary.TOTAL_FILE_SIZE_PROP)),
                snapshot == null ? OptionalLong.empty() : OptionalLong.of(snapshot.snapshotId()),
                snapshot == null ? -1 : snapshot.timestampMillis());
    }

    /** The stamp of the table's last commit. */
    public CommitStamp stamp() {
        return CommitStamp.of(properties);
    }

    /** A property that holds a number, or 0 if the table lacks it. */
    public long number(String property) {
        return PropertyUtil.propertyAsLong(properties, property, 0);
    }
}
