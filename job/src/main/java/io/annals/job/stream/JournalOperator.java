package io.annals.job.stream;

import io.annals.connectors.TableMetric;
import io.annals.connectors.WireType;
import io.annals.connectors.iceberg.catalog.Target;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.journal.JournalEntry;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.OutputTag;

/** Writes every entry to the journal's files and passes the changes on. Closed files leave by {@link #FILES}. */
public final class JournalOperator extends AbstractStreamOperator<KeyedChange>
        implements OneInputStreamOperator<JournalEntry, KeyedChange> {
    public static final WireType<WriteResult> WRITTEN =
            new WireType<>(WriteResult.class, WriteResult::write, WriteResult::read);
    public static final OutputTag<WriteResult> FILES = new OutputTag<>("files", WRITTEN);

    private final Target target;
    private transient JournalWriter writer;
    private transient Counter changes;
    private transient Counter rejects;
    private transient Counter erased;

    public JournalOperator(Target target) {
        this.target = target;
    }

    @Override
    public void open() {
        writer = new JournalWriter(target);
        changes = TableMetric.CHANGES.counter(getMetricGroup(), target.name());
        rejects = TableMetric.REJECTS.counter(getMetricGroup(), target.name());
        erased = TableMetric.ERASED.counter(getMetricGroup(), target.name());
    }

    @Override
    public void processElement(StreamRecord<JournalEntry> record) {
        JournalEntry entry = record.getValue();
        writer.write(entry);
        if (entry.origin().isKafka()) {
            writer.passed(entry.origin());
        }
        if (entry.kind().isChange()) {
            changes.inc();
            output.collect(new StreamRecord<>(KeyedChange.of(entry, target.tableSchema())));
        } else if (entry.kind() == JournalEntry.Kind.REJECT) {
            rejects.inc();
        } else if (entry.kind() == JournalEntry.Kind.ERASED) {
            erased.inc();
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) {
        finish();
    }

    @Override
    public void finish() {
        WriteResult written = writer.finish();
        if (!written.isEmpty()) {
            output.collect(FILES, new StreamRecord<>(written));
        }
    }

    @Override
    public void close() throws Exception {
        super.close();
        if (writer != null) {
            writer.close();
        }
    }
}
