package io.annals.job.stream.state;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.data.DataFileJson;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Erasures;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.SourceTable;
import io.annals.core.journal.Truncate;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.replay.ReplayInput;
import io.annals.core.replay.ReplayOutput;
import io.annals.core.replay.Replayer;
import io.annals.core.row.Key;
import io.annals.core.row.KeyCollector;
import io.annals.core.row.KeySelection;
import io.annals.core.timeline.MemoryPages;
import io.annals.core.timeline.Timeline;
import io.annals.core.timeline.Version;
import io.annals.job.batch.DifferenceWriter;
import io.annals.job.batch.ReplayResult;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Brings one subtask's timelines level with the journal: it replaces those of the touched keys, and, if any may be wrong,
 * also writes what the history lacks. It runs beside the task's own thread. Doing it again does no harm, so a checkpoint may fall anywhere in it. */
public final class CatchUp {
    private static final int HEAP_BYTES_A_KEY = 200;

    /** How many timelines it has replaced, and whether the state had a key that has been erased. */
    public record Outcome(long keys, boolean erased) {}

    private final HistoryTables tables;
    private final KeyGroups groups;
    private final Sorter.Budget budget;
    private final StateEdits state;
    private final JournalScan whole;
    private final JournalScan journal;
    private final ControlEntries control;
    private long replaced;

    public CatchUp(HistoryTables tables, KeyGroups groups, Sorter.Budget budget, StateEdits state) {
        this.tables = tables;
        this.groups = groups;
        this.budget = budget;
        this.state = state;
        this.whole = tables.scanJournal();
        this.control = whole.controlEntries();
        this.journal = whole.inGroups(groups);
    }

    public ControlEntries control() {
        return control;
    }

    public Outcome run(CatchUpPlan plan, Consumer<ReplayResult> difference) {
        boolean erased = false;
        if (plan instanceof CatchUpPlan.Everything) {
            erased = state.removeIf(key -> true) > 0 && !whole.erasures().isEmpty();
            repair(difference);
        } else if (plan instanceof CatchUpPlan.Since since) {
            long epoch = since.position().journal().epoch();
            // An erasure leaves only a hash, so nothing but the state itself can tell which key it was.
            Erasures erasures = whole.erasures();
            erased = erasures.lastEpoch() > epoch;
            KeySelection touched = state.state().isWiped() || missesTruncate(since) ? KeySelection.ALL : touched(since);
            if (touched instanceof KeySelection.Listed listed) {
                listed.keys().forEach(state::remove);
                if (erased) {
                    state.removeIf(erasures::covers);
                }
            } else {
                state.state().markWiped();
                state.removeIf(key -> true);
            }
            replay(journal.forKeys(touched), replayer -> {}, (stored, wanted) -> {});
        }
        state.finish();
        return new Outcome(replaced, erased);
    }

    /**
     * Whether a job has journaled a truncate in the state's own epoch that the state lacks, or the other way round. A table of
     * the source counts as one where it may change what a truncate ends.
     */
    private boolean missesTruncate(CatchUpPlan.Since since) {
        CommitPosition known = since.position();
        boolean sourcesMatter = control.hasTruncateOfSource();
        Predicate<JournalEntry> matters =
                entry -> entry instanceof Truncate || (sourcesMatter && entry instanceof SourceTable);
        return control.entries().stream()
                        .filter(matters)
                        .map(ControlEntry::origin)
                        .anyMatch(origin -> origin.isKafka()
                                && origin.epoch() == known.journal().epoch()
                                && origin.position() >= known.offsets().get(origin.source(), origin.partition(), 0))
                || journal.hasControlEntry(DataFileJson.read(tables.journal(), since.unlanded()), matters);
    }

    private KeySelection touched(CatchUpPlan.Since since) {
        KeyCollector keys = new KeyCollector((int) Math.min(Integer.MAX_VALUE, budget.bytes() / HEAP_BYTES_A_KEY));
        CommitPosition known = since.position();
        journal.keysTouchedAfter(known.journal().epoch(), control, keys);
        if (since.jobWentOn()) {
            journal.keysReadFrom(known.journal().epoch(), known.offsets(), tables.offsets(), keys);
        }
        journal.readWritten(DataFileJson.read(tables.journal(), since.unlanded()), (key, entry) -> keys.add(key));
        return keys.selection();
    }

    private void repair(Consumer<ReplayResult> difference) {
        HistoryScan history = tables.scanHistory(KeySelection.ALL, groups);
        try (DifferenceWriter writer = new DifferenceWriter(tables.target(), groups)) {
            ReplayCounts counts = replay(
                    journal,
                    replayer -> history.readAll(stored -> {
                        stopIfInterrupted();
                        replayer.add(stored);
                    }),
                    writer);
            writer.finish(history, counts, difference);
        }
    }

    private ReplayCounts replay(JournalScan entries, Consumer<Replayer> more, ReplayOutput history) {
        try (Replayer replayer = new Replayer(control, List.of(), budget)) {
            entries.readAll((key, entry) -> {
                stopIfInterrupted();
                replayer.add(key, entry);
            });
            more.accept(replayer);
            return replayer.replay(new ReplayOutput() {
                @Override
                public void differs(ReplayInput.@Nullable Stored stored, @Nullable Version wanted) {
                    history.differs(stored, wanted);
                }

                @Override
                public void finished(Key key, Timeline timeline, MemoryPages pages) {
                    replaced++;
                    state.put(key, timeline.save(), pages);
                }
            });
        }
    }

    private static void stopIfInterrupted() {
        if (Thread.interrupted()) {
            throw new CancellationException();
        }
    }
}
