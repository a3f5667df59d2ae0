package io.annals.job.batch;

import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.history.HistoryWriter;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.JournalEntry;
import io.annals.core.row.Key;
import io.annals.core.timeline.HistoryRow;
import io.annals.core.timeline.Timeline;
import io.annals.job.stream.StatePiece;
import io.annals.job.stream.Upsert;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorAttributes;
import org.apache.flink.streaming.api.operators.OperatorAttributesBuilder;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/**
 * Sorts items, replays them, and writes the difference to files. If
 * asked, it also emits each key's state by {@link #STATE}.
 */
public final class ReplayOperator extends AbstractStreamOperator<ReplayResult>
        implements OneInputStreamOperator<ReplayInput, ReplayResult>, Replay.Findings {
    public static final OutputTag<StatePiece> STATE = new OutputTag<>("state", StatePiece.TYPE);

    private static final int POSITIONS_A_FINDING = 1 << 22;
    private static final int PLANNED_BYTES_A_FINDING = 1 << 18;

    /** Whether the job also builds a savepoint. */
    public enum State {
        EMITTED,
        DROPPED
    }

    private final ReplaySpec work;
    private final State state;
    private transient Sorter<ReplayInput> items;
    private transient Map<Integer, BitSet> positions;
    private transient List<Upsert> planned;
    private transient long plannedBytes;
    private transient @Nullable JournalWriter journal;
    private transient @Nullable HistoryWriter history;

    public ReplayOperator(ReplaySpec work, State state) {
        this.work = work;
        this.state = state;
    }

    @Override
    public void open() {
        items = ReplayInput.sorter(getContainingTask().getEnvironment());
        positions = new HashMap<>();
        planned = new ArrayList<>();
        if (work.target() != null) {
            journal = new JournalWriter(work.target());
            history = new HistoryWriter(work.target());
        }
    }

    /** Flink's own sort compares most of these keys in full, and takes three times as long. */
    @Override
    public OperatorAttributes getOperatorAttributes() {
        return new OperatorAttributesBuilder()
                .setOutputOnlyAfterEndOfStream(true)
                .setInternalSorterSupported(true)
                .build();
    }

    /** There is no keyed state; the key only shares the items out. */
    @Override
    public boolean hasKeyContext1() {
        return false;
    }

    @Override
    public void processElement(StreamRecord<ReplayInput> record) {
        items.add(record.getValue().sortKey(), record.getValue());
    }

    @Override
    public void differs(HistoryScan.@Nullable Stored old, @Nullable HistoryRow now) {
        if (history == null) {
            Upsert upsert = new Upsert(old == null ? null : old.row(), now);
            planned.add(upsert);
            plannedBytes += 2L * upsert.subject().row().length + 100;
            if (plannedBytes > PLANNED_BYTES_A_FINDING) {
                reportPlanned();
            }
            return;
        }
        if (old != null) {
            positions.computeIfAbsent(old.file(), file -> new BitSet()).set(old.position());
        }
        if (now != null) {
            history.add(now);
        }
    }

    @Override
    public void journal(JournalEntry entry) {
        if (journal != null) {
            journal.write(entry);
        }
    }

    @Override
    public void finished(Key key, Timeline timeline, Map<Long, byte[]> pages) {
        if (state == State.EMITTED) {
            output.collect(STATE, new StreamRecord<>(new StatePiece(key, StatePiece.HEAD, timeline.save())));
            pages.forEach((page, bytes) -> output.collect(STATE, new StreamRecord<>(new StatePiece(key, page, bytes))));
        }
    }

    @Override
    public void finish() {
        Replay replay = new Replay(
                work.control(),
                work.intake() == null ? List.of() : work.intake().extracts(),
                this);
        items.drain(replay::accept);
        report(new ReplayResult.Counts(work.table(), replay.finish()));
        reportPlanned();
        if (journal != null && history != null) {
            report(new ReplayResult.Files(work.table(), journal.finish().and(history.finish())));
        }
        positions.forEach((file, all) -> {
            for (int offset = 0; offset < all.length(); offset += POSITIONS_A_FINDING) {
                report(new ReplayResult.Positions(
                        work.table(), file, offset, all.get(offset, offset + POSITIONS_A_FINDING)));
            }
        });
    }

    @Override
    public void close() throws Exception {
        super.close();
        IOUtils.closeQuietly(items);
        if (journal != null && history != null) {
            journal.close();
            history.close();
        }
    }

    private void reportPlanned() {
        report(new ReplayResult.Planned(work.table(), List.copyOf(planned)));
        planned.clear();
        plannedBytes = 0;
    }

    private void report(ReplayResult finding) {
        output.collect(new StreamRecord<>(finding));
    }
}
