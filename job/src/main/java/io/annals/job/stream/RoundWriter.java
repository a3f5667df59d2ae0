package io.annals.job.stream;

import io.annals.connectors.TableMetric;
import io.annals.connectors.formats.record.WarningReporter;
import io.annals.connectors.iceberg.catalog.WriteTarget;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.history.HistoryWriter;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Offsets;
import io.annals.core.journal.Origin;
import io.annals.core.replay.Warning;
import io.annals.core.row.Key;
import io.annals.core.timeline.Change;
import io.annals.core.timeline.Edit;
import io.annals.core.timeline.NetEdits;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** Takes a round's entries in the order of their keys, and writes them to the journal's files, the timelines and the history's files. */
final class RoundWriter implements AutoCloseable {
    /** Looks at each change before it is applied. */
    interface Observer {
        void beforeChange(Key key, ChangeEntry change, Timeline timeline);
    }

    /** What a subtask counts, across all epochs. */
    record Counters(
            Counter duplicates,
            Counter late,
            Counter opened,
            Counter closed,
            Counter restated,
            Counter removed,
            WarningReporter warnings) {
        static Counters register(MetricGroup metrics, String table) {
            return new Counters(
                    TableMetric.DUPLICATES.counter(metrics, table),
                    TableMetric.LATE.counter(metrics, table),
                    TableMetric.OPENED.counter(metrics, table),
                    TableMetric.CLOSED.counter(metrics, table),
                    TableMetric.RESTATED.counter(metrics, table),
                    TableMetric.REMOVED.counter(metrics, table),
                    new WarningReporter(metrics, table));
        }
    }

    private final Rules rules;
    private final JournalWriter journal;
    private final HistoryWriter history;
    private final TimelineState state;
    private final Counters counters;
    private final Observer observer;
    private final NetEdits edits = new NetEdits();
    private Offsets.Builder offsets = new Offsets.Builder();
    private Key key = Key.NONE;
    private @Nullable Timeline timeline;

    RoundWriter(
            WriteTarget target,
            ControlEntries control,
            KeyGroups groups,
            TimelineState state,
            Counters counters,
            Observer observer) {
        this.rules = Rules.of(target.tableSchema(), control.extractTimes());
        this.journal = target.journalWriter(groups);
        this.history = target.historyWriter(groups);
        this.state = state;
        this.counters = counters;
        this.observer = observer;
    }

    void add(StreamItem.Entry item) {
        Decoded entry = item.unpack();
        Origin origin = entry.origin();
        journal.write(entry);
        if (origin.isKafka()) {
            offsets.add(origin.source(), origin.partition(), origin.position() + 1);
        }
        if (entry instanceof ChangeEntry change) {
            if (timeline == null || !key.equals(item.key())) {
                finishKey();
                key = item.key();
                timeline = state.open(key, rules);
            }
            apply(change, timeline);
        }
    }

    /** Ends the round. */
    WriteResult finish() {
        finishKey();
        WriteResult written = WriteResult.of(journal.finish(), offsets.build()).and(WriteResult.of(history.finish()));
        offsets = new Offsets.Builder();
        return written;
    }

    @Override
    public void close() {
        journal.close();
        history.close();
    }

    private void apply(ChangeEntry change, Timeline to) {
        observer.beforeChange(key, change, to);
        if (to.isLate(change.time())) {
            counters.late.inc();
        }
        if (!to.apply(change.time(), Change.of(change), edits)) {
            counters.duplicates.inc();
        }
        if (to.logRanBackTooFar()) {
            counters.warnings.accept(Warning.logRanBack(change.time()));
        }
    }

    private void finishKey() {
        if (timeline != null) {
            state.save(timeline);
            timeline = null;
        }
        for (Edit edit = edits.poll(); edit != null; edit = edits.poll()) {
            switch (edit.operation()) {
                case INSERT -> counters.opened.inc();
                case RESTATE, CHANGE_PERIOD -> counters.restated.inc();
                case DELETE -> counters.removed.inc();
                case RETIRE -> {}
            }
            counters.closed.inc(edit.closes() ? 1 : 0);
            if (edit.before() != null) {
                history.remove(edit.before());
            }
            if (edit.after() != null) {
                history.add(edit.after());
            }
        }
    }
}
