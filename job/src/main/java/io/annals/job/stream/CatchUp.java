package io.annals.job.stream;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.data.DataFileJson;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ControlEntries;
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
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Brings one subtask's timelines level with the journal: it replaces those of the touched keys, and, if any may be wrong,
 * also writes what the history lacks. It runs in a thread of its own, and hands the state's changes to the task's thread
 * in slices, so that checkpoints pass. Doing it again does no harm, so a checkpoint may fall anywhere in it.
 */
final class CatchUp {
    private static final int KEYS_A_SLICE = 2000;
    private static final int BYTES_A_SLICE = 4 << 20;
    private static final int HEAP_BYTES_A_KEY = 200;

    /** The task's own thread. */
    interface TaskThread {
        <T> Future<T> submit(Callable<T> step);
    }

    /** How many timelines it has replaced, and whether the state had a key that has been erased. */
    record Outcome(long keys, boolean erased) {}

    private final HistoryTables tables;
    private final KeyGroups groups;
    private final Sorter.Budget budget;
    private final TimelineState state;
    private final TaskThread task;
    private final JournalScan journal;
    private final ControlEntries control;
    private List<Runnable> slice = new ArrayList<>();
    private long sliceBytes;
    private Future<?> applying = CompletableFuture.completedFuture(null);
    private long replaced;

    CatchUp(HistoryTables tables, KeyGroups groups, Sorter.Budget budget, TimelineState state, TaskThread task) {
        this.tables = tables;
        this.groups = groups;
        this.budget = budget;
        this.state = state;
        this.task = task;
        JournalScan whole = tables.scanJournal();
        this.control = whole.controlEntries();
        this.journal = whole.inGroups(groups);
    }

    ControlEntries control() {
        return control;
    }

    /** The list of keys is opened and closed by the caller, in the task's thread. */
    Outcome run(CatchUpPlan plan, Iterator<Key> stateKeys, Consumer<ReplayResult> difference) {
        boolean erased = false;
        if (plan instanceof CatchUpPlan.Everything) {
            erased = remove(stateKeys, key -> true) > 0 && control.erasures().size() > 0;
            repair(difference);
        } else if (plan instanceof CatchUpPlan.Since since) {
            long epoch = since.position().journal().epoch();
            // An erasure leaves only a hash, so nothing but the state itself can tell which key it was.
            erased = control.only(origin -> origin.epoch() > epoch).erasures().size() > 0;
            KeySelection touched = state.wiped ? KeySelection.ALL : touched(since);
            if (touched instanceof KeySelection.Listed listed) {
                listed.keys().forEach(key -> later(() -> state.remove(key), 0));
                remove(erased ? stateKeys : Collections.emptyIterator(), control.erasures()::covers);
            } else {
                state.wiped = true;
                remove(stateKeys, key -> true);
            }
            replay(journal.forKeys(touched), replayer -> {}, (stored, wanted) -> {});
        }
        flush();
        await(applying);
        return new Outcome(replaced, erased);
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
                    byte[] head = timeline.save();
                    replaced++;
                    later(
                            () -> state.put(key, head, pages),
                            head.length
                                    + pages.pages().values().stream()
                                            .mapToLong(page -> page.length)
                                            .sum());
                }
            });
        }
    }

    private long remove(Iterator<Key> keys, Predicate<Key> unwanted) {
        long removed = 0;
        for (List<Key> some = next(keys); !some.isEmpty(); some = next(keys)) {
            for (Key key : some) {
                if (unwanted.test(key)) {
                    removed++;
                    later(() -> state.remove(key), 0);
                }
            }
        }
        return removed;
    }

    private List<Key> next(Iterator<Key> keys) {
        return await(task.submit(() -> {
            List<Key> some = new ArrayList<>();
            while (some.size() < KEYS_A_SLICE && keys.hasNext()) {
                some.add(keys.next());
            }
            return some;
        }));
    }

    private void later(Runnable change, long bytes) {
        slice.add(change);
        sliceBytes += bytes;
        if (slice.size() == KEYS_A_SLICE || sliceBytes > BYTES_A_SLICE) {
            flush();
        }
    }

    /** One slice is applied while the next is worked out. */
    private void flush() {
        List<Runnable> changes = slice;
        slice = new ArrayList<>();
        sliceBytes = 0;
        await(applying);
        applying = task.submit(() -> {
            changes.forEach(Runnable::run);
            return changes.size();
        });
    }

    private static <T> T await(Future<T> step) {
        try {
            return step.get();
        } catch (ExecutionException e) {
            throw new IllegalStateException("The state cannot be changed", e.getCause());
        } catch (InterruptedException e) {
            throw new CancellationException();
        }
    }

    private static void stopIfInterrupted() {
        if (Thread.interrupted()) {
            throw new CancellationException();
        }
    }
}
