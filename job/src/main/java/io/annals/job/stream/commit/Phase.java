package io.annals.job.stream.commit;

import static java.util.Objects.requireNonNull;

import io.annals.job.stream.protocol.TaskReport;
import io.annals.store.HistoryPatch;
import io.annals.store.StartPlanner;
import io.annals.store.TableState;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What a job is doing with one table. Each phase holds only what that phase needs. {@code docs/architecture.md} draws them. */
sealed interface Phase {
    /** For each phase, those that may follow it. */
    Map<Class<?>, Set<Class<?>>> TRANSITIONS = Map.of(
            Waiting.class, Set.of(Waiting.class, CatchingUp.class, Parked.class),
            CatchingUp.class, Set.of(CatchingUp.class, Reading.class, Parked.class),
            Reading.class, Set.of(Draining.class),
            Draining.class, Set.of(Waiting.class, Parked.class),
            Parked.class, Set.of(CatchingUp.class, Parked.class));

    /** What a checkpoint that is taken now must keep of the table. */
    TableState state();

    /** Returns the next phase, if it may follow this one. */
    default Phase become(Phase next) {
        if (!requireNonNull(TRANSITIONS.get(getClass())).contains(next.getClass())) {
            throw new IllegalStateException(getClass().getSimpleName() + " cannot become "
                    + next.getClass().getSimpleName());
        }
        return next;
    }

    /** The job is not the table's writer. */
    sealed interface Idle extends Phase {
        /** When the job stopped being the writer, or started, by the steady clock. */
        long since();
    }

    /** The timelines agree with the tables, and checkpoints are committed. */
    sealed interface Committing extends Phase {
        CheckpointCommitter committer();

        @Override
        default TableState state() {
            return committer().state();
        }
    }

    /** The job wants the table, and takes it as soon as no other writer has it. */
    record Waiting(@Override TableState state, @Override long since) implements Idle {}

    /** The table cannot go on, and the group's other tables go on without it. The job tries again when its {@link Backoff} allows. */
    record Parked(@Override TableState state, @Override long since) implements Idle {}

    /** The job is the writer, and waits for each timeline subtask to bring its state up to date. */
    record CatchingUp(
            @Override TableState state, StartPlanner.Start start, HistoryPatch patch, List<TaskReport.CaughtUp> answers)
            implements Phase {
        CatchingUp(TableState state, StartPlanner.Start start) {
            this(state, start, new HistoryPatch(), new ArrayList<>());
        }
    }

    /** The source reads the table's records. */
    record Reading(@Override CheckpointCommitter committer) implements Committing {}

    /** The job is about to give the table up, once all that was read has been committed and no task can write another file. */
    final class Draining implements Committing {
        private final CheckpointCommitter committer;
        /** Whether the table is then parked. If not, it is handed over to a command. */
        boolean toPark;

        private int stoppedSubtasks;
        private int pausedReaders;
        private boolean allPaused;
        private long lastPause;

        Draining(CheckpointCommitter committer, boolean toPark) {
            this.committer = committer;
            this.toPark = toPark;
        }

        @Override
        public CheckpointCommitter committer() {
            return committer;
        }

        /** A subtask may have applied deferred changes after the readers had paused. */
        void countStoppedSubtask(TaskReport.CompactionStopped stopped) {
            lastPause = Math.max(lastPause, stopped.lastPart());
            stoppedSubtasks++;
        }

        void countPausedReader(TaskReport.Paused paused) {
            lastPause = Math.max(lastPause, paused.checkpoint());
            allPaused = ++pausedReaders == paused.readers();
        }

        /** The first checkpoint by which all readers have paused holds everything that was read. */
        boolean isDrained(long completedCheckpoint) {
            return allPaused && completedCheckpoint >= lastPause && stoppedSubtasks == committer.subtasks();
        }
    }
}
