package io.annals.job.stream;

import io.annals.connectors.TableMetric;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.core.bytes.ByteCursor;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Decoded;
import io.annals.core.row.TableSchema;
import java.util.List;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/** Makes decoded records ready for the timelines: it leaves out those of erased keys, counts them, and packs them. */
public final class EntryPacker {
    private final StreamSpec spec;
    private final OnBadRecord onBadRecord;
    private final Counter changes;
    private final Counter rejects;
    private final Counter erased;
    private final ByteCursor bytes = new ByteCursor();
    private ControlEntries control;

    public EntryPacker(StreamSpec spec, OnBadRecord onBadRecord, MetricGroup metrics) {
        this.spec = spec;
        this.onBadRecord = onBadRecord;
        changes = TableMetric.CHANGES.counter(metrics, spec.name());
        rejects = TableMetric.REJECTS.counter(metrics, spec.name());
        erased = TableMetric.ERASED.counter(metrics, spec.name());
        control = new ControlEntries(spec.table().definition().initialSchema(), List.of());
    }

    /** Reads the erasures that hold in an epoch, and returns the schema that records must be decoded to. */
    public TableSchema begin(long epoch) {
        try (HistoryTables tables = spec.open(epoch)) {
            control = tables.scanJournal().controlEntries();
            return tables.tableSchema();
        }
    }

    public StreamItem pack(Decoded decoded) {
        Decoded entry = control.erasures().censor(decoded);
        onBadRecord.check(entry);
        if (!(entry instanceof Decoded.Skipped)) {
            (entry instanceof ChangeEntry ? changes : entry instanceof Decoded.Reject ? rejects : erased).inc();
        }
        bytes.clear();
        Decoded.write(entry, bytes);
        return new StreamItem.Entry(control.tableSchema().keyOrNone(entry.row()), bytes.written());
    }
}
