package io.annals.job.batch;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.TableMetric;
import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.files.LoadKind;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.UserException;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.TableSchema;
import io.annals.job.stream.KeyedChange;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/**
 * Reads a share of the journal, the history and the files to load, as items. It writes the
 * files' changes and rejects to the journal's files on the way. Its input is the number of the share to read.
 */
public final class FeedOperator extends AbstractStreamOperator<ReplayInput>
        implements OneInputStreamOperator<Long, ReplayInput> {
    public static final OutputTag<ReplayResult> FINDINGS = new OutputTag<>("findings", ReplayResult.TYPE);

    /** About how many bytes of a file cost as much to read as one row of a table. */
    private static final int BYTES_A_ROW = 60;

    private final ReplaySpec work;
    private final int shares;
    private transient Counter read;
    private transient @Nullable JournalWriter writer;
    private transient long rejects;
    private transient long erased;
    private transient @Nullable Origin lastErased;

    public FeedOperator(ReplaySpec work, int shares) {
        this.work = work;
        this.shares = shares;
    }

    @Override
    public void open() {
        read = TableMetric.CHANGES.counter(getMetricGroup(), work.table());
        writer = work.target() == null || work.intake() == null ? null : new JournalWriter(work.target());
    }

    @Override
    public void processElement(StreamRecord<Long> share) {
        ReadAssigner reads = new ReadAssigner();
        LoadInput intake = work.intake();
        JournalScan journal = work.journal();
        HistoryScan history = work.history();
        if (intake != null) {
            intake.parts().forEach(part -> reads.add(part.file().bytes() / BYTES_A_ROW, () -> load(intake, part)));
        }
        if (journal != null) {
            reads.addEach(
                    journal.sizes(), file -> journal.read(file, entry -> emit(ReplayInput.of(entry, work.control()))));
        }
        if (history != null) {
            reads.addEach(history.sizes(), file -> history.read(file, stored -> emit(new ReplayInput.Present(stored))));
        }
        reads.run(share.getValue().intValue(), shares);
    }

    @Override
    public void finish() {
        if (writer != null) {
            report(new ReplayResult.Files(work.table(), writer.finish()));
        }
    }

    @Override
    public void close() throws Exception {
        super.close();
        if (writer != null) {
            writer.close();
        }
    }

    private void load(LoadInput intake, LoadInput.Part part) {
        TableSchema tableSchema = work.control().tableSchema();

        rejects = 0;
        erased = 0;
        FileDecoder.Summary summary = new FileDecoder(
                        intake.options(),
                        tableSchema,
                        part.file(),
                        part.content(),
                        part.origin(),
                        entry -> take(intake, part, work.control().erasures().censor(entry)))
                .read();
        report(new ReplayResult.Read(work.table(), part.origin().load(), summary, rejects, erased));
    }

    private void take(LoadInput intake, LoadInput.Part part, JournalEntry entry) {
        TableSchema tableSchema = work.control().tableSchema();
        JournalEntry.Kind kind = entry.kind();
        read.inc(kind == JournalEntry.Kind.VERSION_END ? 0 : 1);
        if (kind == JournalEntry.Kind.ERASED && !entry.origin().equals(lastErased)) {
            lastErased = entry.origin(); // An imported version is two entries of one record.
            erased++;
        }
        if (kind == JournalEntry.Kind.REJECT) {
            rejects++;
            if (intake.onBadRecord() == OnBadRecord.FAIL) {
                throw new UserException(entry.origin().place() + ": " + entry.note() + " Nothing was loaded"
                        + (part.content() instanceof LoadKind.Extract
                                ? ", since a row left out of an extract would read as a delete."
                                : "; --on-bad-record reject keeps such records aside and loads the rest."));
            }
        }
        if (kind.isExtracted() || kind == JournalEntry.Kind.VERSION) {
            emit(new ReplayInput.Listed(tableSchema.keyOf(requireNonNull(entry.row())), entry));
        }
        if (kind.isChange()) {
            emit(new ReplayInput.Changed(KeyedChange.of(entry, tableSchema), true));
        }
        if (writer != null && !kind.isExtracted()) {
            writer.write(entry);
        }
    }

    private void emit(@Nullable ReplayInput item) {
        if (item != null) {
            output.collect(new StreamRecord<>(item));
        }
    }

    private void report(ReplayResult finding) {
        output.collect(FINDINGS, new StreamRecord<>(finding));
    }
}
