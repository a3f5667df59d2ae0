package io.annals.job.stream.timeline;

import io.annals.connectors.TableMetric;
import io.annals.core.Pools;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Truncate;
import io.annals.core.row.Key;
import io.annals.job.stream.protocol.Notice;
import io.annals.job.stream.protocol.TaskReport;
import io.annals.store.FileOwner;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.TableFailure;
import io.annals.store.commit.Prepared;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** One table in one timeline subtask. It catches up at the start of each epoch, and then writes rounds until the next one, or a failure. */
final class TableTimelines implements AutoCloseable {
    /** A part that has been sent to the committer. */
    private record Sent(long checkpoint, Prepared part) {}

    private final TimelineTask.Context task;
    private final String name;
    private final TimelineState state;
    private final RoundWriter.Counters counters;
    private final FileOwner owner;
    /** The parts of this epoch that are not known to have been committed. */
    private final List<Sent> uncommitted = new CopyOnWriteArrayList<>();

    private long epoch;
    private long completeThrough = Long.MIN_VALUE;
    /** Null while catching up, and after a failure. */
    private @Nullable Writing writing;

    /** What the rounds of one epoch need. */
    private static final class Writing {
        final Set<List<Object>> controlSeen = new HashSet<>();
        final List<ControlEntry> controlDue = new ArrayList<>();
        StoreSnapshot tables;
        /** With the truncates and the source's tables that the timelines have had, which the journal may not have yet. */
        ControlEntries control;

        @Nullable
        RoundWriter rounds;

        int neededSchema;
        boolean compacts = true;
        boolean epochInDoubt;

        Writing(StoreSnapshot tables, ControlEntries control) {
            this.tables = tables;
            this.control = control;
        }
    }

    TableTimelines(TimelineTask.Context task, String name) {
        this.task = task;
        this.name = name;
        MetricGroup metrics = task.runtime().metrics();
        state = new TimelineState(task.store(), task.spec().policy().statePrefix(name));
        counters = RoundWriter.Counters.register(metrics, name);
        owner = task.spec()
                .stores()
                .locate(name)
                .fileOwner(
                        task.subtask().groups(),
                        task.subtask().folder(),
                        task.runtime().maintenance(),
                        TableMetric.MAINTENANCE_FAILURES.counter(metrics, name)::inc);
    }

    /** Catches up in the background, and then reports that. No entry of the table may come meanwhile. */
    void catchUp(Notice.CatchUp order) {
        stopWriting();
        uncommitted.clear();
        epoch = order.epoch();
        task.inBackground(() -> {
            StoreSnapshot tables = null;
            try {
                tables = task.spec().open(name, order.epoch(), List.of());
                CatchUp.Outcome outcome = new CatchUp(tables, task, state).run(order.plan(), piece -> {
                    // The patch is committed before any checkpoint's part.
                    uncommitted.add(new Sent(-1, Prepared.of(piece.written())));
                    task.subtask().mailbox().execute(() -> task.out().accept(new TaskReport.Replayed(name, piece)));
                });
                Writing next = new Writing(tables, outcome.control());
                Pools.await(Pools.submit(task.subtask().mailbox(), () -> startWriting(next, outcome)));
            } catch (RuntimeException e) {
                IOUtils.closeQuietly(tables);
                TaskReport failed = new TaskReport.CaughtUp(
                        name, task.subtask().count(), 0, List.of(), task.spec().parkOrThrow(name, e));
                task.subtask().mailbox().execute(() -> task.out().accept(failed));
            }
        });
    }

    /** Removes all timelines in the background, and then reports that. */
    void forget() {
        task.inBackground(() -> {
            StateEdits edits = new StateEdits(state, task.subtask().mailbox());
            boolean any = edits.removeIf(key -> true) > 0;
            edits.finish();
            task.subtask().mailbox().execute(() -> {
                finishEdits(any);
                task.out().accept(new TaskReport.Forgotten(name, task.subtask().count()));
            });
        });
    }

    /** The next round has an entry that was decoded to this schema. */
    void expect(int schema) {
        if (writing != null) {
            writing.neededSchema = Math.max(writing.neededSchema, schema);
        }
    }

    void setCompleteThrough(long time) {
        completeThrough = time;
    }

    /** Takes a truncate, or a note on the source's tables or snapshots. Each comes once for each key group. */
    void addControl(ControlEntry entry) {
        if (writing != null && writing.controlSeen.add(List.of(entry.getClass(), entry.origin()))) {
            writing.controlDue.add(entry);
            if (task.subtask().index() == 0) {
                task.out().accept(new TaskReport.Noted(name, entry));
            }
        }
    }

    /** The subtask has stood still for so long that a command may have taken the job for dead, and erased keys that it still holds. */
    void doubtEpoch() {
        if (writing != null) {
            writing.epochInDoubt = true;
        }
    }

    /** Adds an entry to the round. Entries must come in the order of their keys. */
    void add(Key key, Decoded entry) {
        if (writing != null) {
            try {
                rounds(writing).add(key, entry);
            } catch (RuntimeException e) {
                fail(e);
            }
        }
    }

    void endRound() {
        orFail(now -> owner.add(rounds(now).finish()));
    }

    /** Makes a round of the truncates that have come, or to which a second table of the source gives another meaning. */
    void applyTruncates() {
        orFail(now -> {
            if (!now.controlDue.isEmpty()) {
                ControlEntries before = now.control;
                now.control = before.with(now.controlDue);
                now.controlDue.clear();
                closeRounds(now);
                List<Truncate> truncates = now.control.truncatesToApplySince(before);
                if (!truncates.isEmpty()) {
                    rounds(now).truncate(truncates, task.sorterBudget(4));
                    owner.add(rounds(now).finish());
                }
            }
        });
    }

    /** Sends the committer this subtask's part of a checkpoint. */
    void endPart(long checkpoint) {
        List<Prepared> parts = new ArrayList<>();
        orFail(now -> parts.add(owner.prepare(checkpoint)));
        parts.stream().filter(part -> !part.isEmpty()).forEach(part -> {
            uncommitted.add(new Sent(checkpoint, part));
            task.out().accept(new TaskReport.Written(name, part));
        });
    }

    void checkpointComplete(long checkpoint) {
        owner.checkpointComplete(checkpoint, writing != null && writing.compacts);
    }

    /** Any thread may call this. */
    void committed(Notice.Committed notice) {
        owner.committed(notice.checkpoint(), notice.staleSince());
        uncommitted.removeIf(sent -> sent.checkpoint <= notice.checkpoint());
    }

    /** No compaction runs from here on, until the next epoch. */
    void stopCompaction() {
        if (writing != null) {
            writing.compacts = false;
        }
        owner.stopCompaction();
    }

    /** See {@link HistoryStore#deleteIfErased}. It is for after {@link #close}, and may take as long as the catalog does. */
    void deleteIfErased() {
        List<Prepared> parts = uncommitted.stream()
                .map(Sent::part)
                .filter(part -> !part.isEmpty())
                .toList();
        task.spec()
                .stores()
                .locate(name)
                .deleteIfErased(epoch, parts, task.spec().isSink());
    }

    @Override
    public void close() {
        try (owner) {
            stopWriting();
        }
    }

    private void startWriting(Writing next, CatchUp.Outcome outcome) {
        writing = next;
        owner.follow(next.tables);
        finishEdits(outcome.erased());
        List<ControlEntry> control =
                task.subtask().index() == 0 ? outcome.control().entries() : List.of();
        task.out().accept(new TaskReport.CaughtUp(name, task.subtask().count(), outcome.keys(), control, null));
    }

    private void finishEdits(boolean mustLeaveDisk) {
        state.markCaughtUp();
        if (mustLeaveDisk) {
            owner.dropIndexes();
            task.store().compact();
        }
    }

    /** The writer of the current round. The table is opened again if readers have added columns, or if the epoch must be checked. */
    private RoundWriter rounds(Writing now) {
        if (now.neededSchema > now.tables.schemaId()) {
            StoreSnapshot wider = task.spec().open(name, epoch, List.of());
            closeRounds(now);
            owner.follow(wider);
            now.tables.close();
            now.tables = wider;
            now.control = new ControlEntries(wider.tableSchema(), now.control.entries());
        } else if (now.epochInDoubt) {
            task.spec().open(name, epoch, List.of()).close();
        }
        now.epochInDoubt = false;
        if (now.rounds == null) {
            now.rounds =
                    new RoundWriter(now.tables.target(), now.control, task, state, counters, () -> completeThrough);
        }
        return now.rounds;
    }

    private void orFail(Consumer<Writing> step) {
        try {
            Optional.ofNullable(writing).ifPresent(step);
        } catch (RuntimeException e) {
            fail(e);
        }
    }

    /** The table takes no further entry until its next catch-up. The committer hears of that before the next barrier. */
    private void fail(RuntimeException cause) {
        TableFailure failure = task.spec().parkOrThrow(name, cause);
        Optional.ofNullable(writing).map(now -> now.rounds).ifPresent(RoundWriter::abandon);
        stopWriting();
        task.out().accept(new TaskReport.RoundFailed(name, failure));
    }

    /** Deletes the files that have not gone to the committer. */
    private void stopWriting() {
        Writing last = writing;
        writing = null;
        if (last != null) {
            closeRounds(last);
            IOUtils.closeAllQuietly(owner::abandon, last.tables);
        }
    }

    private static void closeRounds(Writing now) {
        IOUtils.closeQuietly(now.rounds);
        now.rounds = null;
    }
}
