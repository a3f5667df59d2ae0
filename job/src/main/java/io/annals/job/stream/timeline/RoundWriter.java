package io.annals.job.stream.timeline;

import io.annals.connectors.TableMetric;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.connectors.formats.record.WarningReporter;
import io.annals.core.bytes.Encoding;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.journal.Truncate;
import io.annals.core.problem.UserException;
import io.annals.core.replay.Warning;
import io.annals.core.row.Key;
import io.annals.core.row.TableSchema;
import io.annals.core.source.Offsets;
import io.annals.core.timeline.Change;
import io.annals.core.timeline.Doubts;
import io.annals.core.timeline.Edit;
import io.annals.core.timeline.NetEdits;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import io.annals.store.WriteTarget;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.HistoryWriter;
import io.annals.store.journal.JournalWriter;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.jspecify.annotations.Nullable;

/** Takes a round's entries in the order of their keys, and writes them to the journal's files, the timelines and the history's files. */
public final class RoundWriter implements AutoCloseable {
    /** The state of so many entries' keys is read and written together. */
    private static final int BATCH = 1 << 16;

    private static final int BATCH_BYTES = 8 << 20;

    /** Looks at each change before it is applied. */
    public interface Observer {
        void beforeChange(Key key, ChangeEntry change, Timeline timeline);
    }

    /** What a subtask counts, across all epochs. */
    record Counters(
            Counter duplicates,
            Counter late,
            Counter afterComplete,
            Counter opened,
            Counter closed,
            Counter restated,
            Counter removed,
            Counter rejects,
            WarningReporter warnings) {
        static Counters register(MetricGroup metrics, String table) {
            return new Counters(
                    TableMetric.DUPLICATES.counter(metrics, table),
                    TableMetric.LATE.counter(metrics, table),
                    TableMetric.AFTER_COMPLETE.counter(metrics, table),
                    TableMetric.OPENED.counter(metrics, table),
                    TableMetric.CLOSED.counter(metrics, table),
                    TableMetric.RESTATED.counter(metrics, table),
                    TableMetric.REMOVED.counter(metrics, table),
                    TableMetric.REJECTS.counter(metrics, table),
                    new WarningReporter(metrics, table));
        }
    }

    private final Rules rules;
    private final ControlEntries control;
    private final TableSchema tableSchema;
    private final OnBadRecord onBadRecord;
    private final JournalWriter journal;
    private final HistoryWriter history;
    private final TimelineState state;
    private final Counters counters;
    private final Observer observer;
    private final LongSupplier completeThrough;
    private final NetEdits edits = new NetEdits();
    private final List<Key> keys = new ArrayList<>();
    private final List<Decoded> entries = new ArrayList<>();

    /** The snapshot reads of the key whose timeline is open. */
    private final List<ChangeEntry> reads = new ArrayList<>();

    private long batchBytes;
    private long afterComplete;
    private Offsets.Builder offsets = new Offsets.Builder();
    private Key key = Key.NONE;
    private @Nullable Timeline timeline;

    RoundWriter(
            WriteTarget target,
            ControlEntries control,
            TimelineTask.Context task,
            TimelineState state,
            Counters counters,
            LongSupplier completeThrough) {
        this.completeThrough = completeThrough;
        KeyGroups groups = task.subtask().groups();
        this.rules = Rules.of(control);
        this.control = control;
        this.tableSchema = control.tableSchema();
        this.onBadRecord = task.spec().group().table().onBadRecord();
        this.journal = target.journalWriter(groups);
        this.history = target.historyWriter(groups, task.runtime().clock());
        this.state = state;
        this.counters = counters;
        this.observer = task.subtask().observer();
    }

    public void add(Key of, Decoded entry) {
        Origin origin = entry.origin();
        if (origin.isKafka()) {
            offsets.add(origin.source(), origin.partition(), origin.position() + 1);
        }
        keys.add(of);
        entries.add(entry);
        batchBytes += entry instanceof ChangeEntry change
                ? change.row().length
                : entry instanceof Decoded.Reject reject ? reject.raw().length() : 0;
        if (entries.size() == BATCH || batchBytes > BATCH_BYTES) {
            applyBatch();
        }
    }

    /** A round of its own, for truncates that the timelines have not had. The control entries must have them. */
    public void truncate(List<Truncate> truncates, Sorter.Budget budget) {
        try (Sorter<byte[]> sorted = new Sorter<>(Encoding.BYTES, budget)) {
            Supplier<List<Key>> stored = state.keys();
            for (List<Key> listed = stored.get(); !listed.isEmpty(); listed = stored.get()) {
                listed.forEach(each -> sorted.add(each.bytes(), each.bytes()));
            }
            List<Key> some = new ArrayList<>();
            sorted.drain(bytes -> {
                some.add(new Key(bytes));
                if (some.size() == BATCH) {
                    truncate(truncates, some);
                }
            });
            truncate(truncates, some);
        }
    }

    /** Ends the round. */
    public WriteResult finish() {
        applyBatch();
        finishKey();
        state.flush();
        WriteResult written = new WriteResult(journal.finish(), offsets.build(), List.of(), afterComplete)
                .and(WriteResult.of(history.finish()));
        afterComplete = 0;
        offsets = new Offsets.Builder();
        return written;
    }

    /** Ends a round that has failed. The timelines are void from here on. */
    public void abandon() {
        state.abandonRound(key);
    }

    @Override
    public void close() {
        try (history) {
            journal.close();
        }
    }

    private void truncate(List<Truncate> truncates, List<Key> some) {
        Iterator<Timeline> timelines = state.open(some, rules);
        for (Key each : some) {
            key = each;
            Timeline opened = timelines.next();
            for (Truncate truncate : truncates) {
                timeline = opened.truncate(truncate, edits) ? opened : timeline;
            }
            checkTruncates(opened);
            finishKey();
        }
        state.flush();
        some.clear();
    }

    /** The last key's timeline stays open, since the next batch may go on with it. */
    private void applyBatch() {
        List<Key> fresh = new ArrayList<>();
        Key last = timeline == null ? null : key;
        for (int i = 0; i < entries.size(); i++) {
            if (entries.get(i) instanceof ChangeEntry && !keys.get(i).equals(last)) {
                last = keys.get(i);
                fresh.add(last);
            }
        }
        Iterator<Timeline> timelines = state.open(fresh, rules);
        for (int i = 0; i < entries.size(); i++) {
            if (!(entries.get(i) instanceof ChangeEntry change)) {
                journal.write(entries.get(i));
                continue;
            }
            if (timeline == null || !key.equals(keys.get(i))) {
                finishKey();
                key = keys.get(i);
                timeline = timelines.next();
            }
            apply(change, timeline);
        }
        state.flush();
        keys.clear();
        entries.clear();
        batchBytes = 0;
    }

    private void apply(ChangeEntry given, Timeline to) {
        ChangeEntry entry = to.withoutErasedValues(given, given);
        Optional<Decoded.Reject> clash = to.doubts().takenKey(entry, tableSchema);
        if (clash.isPresent()) {
            onBadRecord.check(clash.get());
            journal.write(clash.get());
            counters.rejects.inc();
            return;
        }
        journal.write(entry);
        // A retraction holds when its records are read again.
        ChangeEntry change = control.counted(entry, key);
        if (change == null) {
            counters.duplicates.inc();
            return;
        } else if (change.kind().isGap()) {
            to.apply(change.time(), Change.of(change), edits);
            return;
        }
        observer.beforeChange(key, change, to);
        if (to.isLate(change.time())) {
            counters.late.inc();
        }
        if (!to.apply(change.time(), Change.of(change), edits)) {
            counters.duplicates.inc();
        } else if (change.time() <= completeThrough.getAsLong()) {
            counters.afterComplete.inc();
            afterComplete++;
        }
        if (to.logRanBackTooFar()) {
            counters.warnings.accept(Warning.logRanBack(change.time()));
        }
        to.doubts()
                .unknownValues(change, tableSchema)
                .forEach(column -> counters.warnings.accept(Warning.unknownValue(column)));
        if (change.kind() == ChangeEntry.Kind.SNAPSHOT_READ) {
            reads.add(change);
        }
    }

    private void checkReads(Timeline of) {
        for (ChangeEntry read : reads) {
            of.doubts().restore(read).ifPresent(reason -> {
                throw new UserException(read.origin().place() + ": " + reason);
            });
        }
        reads.clear();
    }

    private static void checkTruncates(Timeline of) {
        of.doubts().truncate().ifPresent(truncate -> {
            throw new UserException(truncate.origin().place() + ": " + Doubts.explain(truncate));
        });
    }

    private void finishKey() {
        if (timeline != null && !timeline.isEmpty()) {
            checkReads(timeline);
            checkTruncates(timeline);
            state.save(key, timeline.save());
        }
        timeline = null;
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
