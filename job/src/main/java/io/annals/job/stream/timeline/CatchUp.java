package io.annals.job.stream.timeline;

import io.annals.core.Clock;
import io.annals.core.Pools;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.SnapshotBound;
import io.annals.core.journal.SourceTable;
import io.annals.core.journal.Truncate;
import io.annals.core.replay.MemoryPages;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.replay.ReplayInput;
import io.annals.core.replay.ReplayOutput;
import io.annals.core.replay.Replayer;
import io.annals.core.row.Key;
import io.annals.core.row.KeyCollector;
import io.annals.core.row.KeySelection;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import io.annals.core.timeline.Version;
import io.annals.store.CatchUpPlan;
import io.annals.store.HistoryPatch;
import io.annals.store.PatchWriter;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.commit.CommitPosition;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.HistoryScan;
import io.annals.store.journal.JournalScan;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Brings one subtask's timelines up to date with the journal, by replaying the keys that a {@link CatchUpPlan} names. If the plan says
 * that the history may be wrong too, it also writes the patch for that. It runs beside the task's own thread. Repeating it does no
 * harm, so a checkpoint may fall anywhere in it.
 */
final class CatchUp {
    private static final int HEAP_BYTES_A_KEY = 200;

    /** How many timelines have been replaced, and whether the state may have had a key or a value that has been erased or masked, or has expired. */
    record Outcome(ControlEntries control, long keys, boolean erased) {}

    private final StoreSnapshot tables;
    private final TimelineTask.Context task;
    private final KeyGroups groups;
    private final Clock clock;
    private final Sorter.Budget budget;
    private final TimelineState state;
    private final StateEdits edits;
    private final JournalScan journal;
    private final ControlEntries control;
    private long replaced;
    private long live;

    CatchUp(StoreSnapshot tables, TimelineTask.Context task, TimelineState state) {
        this.tables = tables;
        this.task = task;
        this.groups = task.subtask().groups();
        this.clock = task.runtime().clock();
        this.budget = task.sorterBudget(1);
        this.state = state;
        this.edits = new StateEdits(state, task);
        JournalScan whole = tables.scanJournal();
        this.control = whole.controlEntries();
        this.journal = whole.inGroups(groups);
    }

    Outcome run(CatchUpPlan plan, Consumer<HistoryPatch> patch) {
        boolean erased = false;
        if (plan instanceof CatchUpPlan.Everything) {
            erased = edits.removeAll() > 0
                    && (journal.hasErasureAfter(0)
                            || control.hasExpiryAfter(0)
                            || tables.journal().number(StoredProperties.MIGRATED) > 0);
            if (!startFromHistory()) {
                repair(patch);
            }
        } else if (plan instanceof CatchUpPlan.Since since) {
            erased = journal.hasErasureAfter(since.position().journal().epoch());
            boolean expired = control.hasExpiryAfter(since.position().journal().epoch());
            KeySelection touched = state.isWiped() || missesTruncate(since) ? KeySelection.ALL : touched(since);
            if (touched instanceof KeySelection.Listed listed) {
                listed.keys().forEach(edits::remove);
                if (erased) {
                    // An erasure leaves only a hash, so nothing but the state itself can tell which key it was.
                    edits.removeIf(journal.erasures()::covers);
                }
                if (expired) {
                    edits.sweep(() -> new StateSweep(state, control, task, StateSweep.Purpose.EXPIRY));
                }
            } else {
                state.markWiped();
                edits.removeAll();
            }
            if (touched instanceof KeySelection.Listed || !startFromHistory()) {
                replay(journal.forKeys(touched), replayer -> {}, (stored, wanted) -> {});
            }
            erased |= expired;
        }
        edits.finish();
        return new Outcome(control, replaced, erased);
    }

    /**
     * Whether a job has journaled a truncate in the state's own epoch that the state lacks, or the state has one that the journal
     * lacks. The note of a source's table counts as a truncate where it may change what a truncate ends, and so does the bound of a snapshot that has a survey.
     */
    private boolean missesTruncate(CatchUpPlan.Since since) {
        CommitPosition known = since.position();
        Set<String> ending = control.tableSchema().tracking().hasCompleteSnapshots()
                ? control.snapshots().surveyedPositions()
                : Set.of();
        boolean sourcesMatter = control.hasTruncateOfSource();
        Predicate<JournalEntry> matters = entry -> entry instanceof Truncate
                || (sourcesMatter && entry instanceof SourceTable)
                || (entry instanceof SnapshotBound bound
                        && ending.contains(bound.details().position()));
        return control.entries().stream()
                        .filter(matters)
                        .map(ControlEntry::origin)
                        .anyMatch(origin -> origin.isKafka()
                                && origin.epoch() == known.journal().epoch()
                                && origin.position() >= known.offsets().get(origin.source(), origin.partition(), 0))
                || journal.hasControlEntry(since.uncommitted(), matters);
    }

    private boolean startFromHistory() {
        Optional<HistoryStart> start = HistoryStart.plan(tables, journal, control, task);
        start.ifPresent(planned -> replaced = planned.run(state, edits));
        return start.isPresent();
    }

    private KeySelection touched(CatchUpPlan.Since since) {
        KeyCollector keys = new KeyCollector((int) Math.min(Integer.MAX_VALUE, budget.bytes() / HEAP_BYTES_A_KEY));
        CommitPosition known = since.position();
        journal.keysTouchedAfter(known.journal().epoch(), control, keys);
        if (since.jobWentOn()) {
            journal.keysReadFrom(known.journal().epoch(), known.offsets(), tables.offsets(), keys);
        }
        journal.readWritten(since.uncommitted(), (key, entry) -> keys.add(key));
        return keys.selection();
    }

    private void repair(Consumer<HistoryPatch> patch) {
        HistoryScan history = tables.storedVersions(KeySelection.ALL, groups);
        try (PatchWriter writer = new PatchWriter(tables.target(), groups, clock)) {
            ReplayCounts counts = replay(
                    journal,
                    replayer -> history.readAll(stored -> {
                        Pools.stopIfInterrupted();
                        replayer.add(stored);
                    }),
                    writer);
            writer.finish(history, counts, patch);
        }
    }

    private ReplayCounts replay(JournalScan entries, Consumer<Replayer> more, ReplayOutput history) {
        Rules rules = Rules.of(control);
        try (Replayer replayer = new Replayer(control, List.of(), budget)) {
            entries.readAll((key, entry) -> {
                Pools.stopIfInterrupted();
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
                    live += edits.put(key, timeline, pages, live, rules) ? 1 : 0;
                }
            });
        }
    }
}
