package io.annals.job.stream.read;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.TableMetric;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.core.bytes.ByteCursor;
import io.annals.core.journal.Decoded;
import io.annals.core.row.TableSchema;
import io.annals.job.stream.protocol.StreamItem;
import io.annals.store.StoreSnapshot;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** Makes one table's decoded records ready for the timelines: it counts them, and packs them. */
public final class EntryPacker {
    private final OnBadRecord onBadRecord;
    private final Counter changes;
    private final Counter rejects;
    private final Counter erased;
    private final ByteCursor bytes = new ByteCursor();
    private @Nullable TableSchema tableSchema;

    private int tableId;
    private int schema;

    public EntryPacker(String table, OnBadRecord onBadRecord, MetricGroup metrics) {
        this.onBadRecord = onBadRecord;
        changes = TableMetric.CHANGES.counter(metrics, table);
        rejects = TableMetric.REJECTS.counter(metrics, table);
        erased = TableMetric.ERASED.counter(metrics, table);
    }

    /** From here on, records must be decoded to the tables' schema. */
    public void begin(int id, StoreSnapshot tables) {
        tableId = id;
        schema = tables.schemaId();
        tableSchema = tables.tableSchema();
    }

    public StreamItem pack(Decoded entry) {
        onBadRecord.check(entry);
        if (!(entry instanceof Decoded.Skipped || entry.isNote())) {
            (entry instanceof Decoded.Erased ? erased : entry instanceof Decoded.Reject ? rejects : changes).inc();
        }
        bytes.clear();
        Decoded.write(entry, bytes);
        return new StreamItem.Entry(
                tableId, schema, requireNonNull(tableSchema).keyOrNone(entry.row()), bytes.written());
    }
}
