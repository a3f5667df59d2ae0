package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.TableFailure;
import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.TableLocator;
import io.annals.connectors.iceberg.commit.Admission;
import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.commit.Heartbeat;
import io.annals.connectors.iceberg.commit.JobAdmission;
import io.annals.connectors.iceberg.commit.JobIdentity;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.commit.TakenOverException;
import io.annals.connectors.kafka.SourceCommand;
import io.annals.connectors.kafka.Topics;
import io.annals.core.Words;
import io.annals.job.batch.ReplayResult;
import io.annals.job.stream.state.CatchUpPlan;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.flink.util.IOUtils;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one place that decides what a job does with a table. It gets the table, has the state catch up, has records read,
 * commits each checkpoint's files, and gives the table up when a command asks for it or when it is parked:
 *
 * <pre>
 * WAITING -> CATCHING_UP -> READING -> DRAINING -> WAITING
 * </pre>
 *
 * <p>It assumes that calls come one at a time, and that reports come in line with the checkpoints' barriers. So {@link
 * #state} always describes the timelines of the same checkpoint.
 */
final class TableController {
    private static final Logger LOG = LoggerFactory.getLogger(TableController.class);
    private static final long WATCH_MILLIS = 10_000;
    private static final int MAX_REPAIR_ATTEMPTS = 3;

    /** For so long it lets one command after another go first. */
    private static final long PATIENCE_MILLIS = 60_000;

    private enum Phase {
        WAITING,
        CATCHING_UP,
        READING,
        DRAINING
    }

    /**
     * The table, and how its tasks are reached.
     *
     * @param topics gives them as they are to be read from the tables, or refuses; null for a sink
     */
    record Setup(
            TableLocator table,
            int slot,
            JobIdentity job,
            @Nullable Function<HistoryTables, Topics> topics,
            Consumer<Notice> notices,
            Consumer<SourceCommand> source) {}

    private final Setup setup;
    private final String name;
    private final JobIdentity job;
    private final CommitMetrics metrics;
    private final Heartbeat heartbeat;
    private final TableStart start;
    private JobAdmission admission;
    private Phase phase = Phase.WAITING;
    private long waitingSince = System.currentTimeMillis();
    private long lookedAt;
    private boolean hasRead;

    /** The state as it was restored or handed over, until the timelines have caught up. */
    private TableState earlier;

    private TableStart.@Nullable Started started;
    private @Nullable CheckpointCommitter committer;
    private ReplayResult difference = new ReplayResult();
    private long replacedKeys;
    private int repairAttempts;
    private @Nullable TableFailure catchUpFailure;

    /** The subtasks or readers that have answered, and the latest checkpoint at which a reader has paused. */
    private int answers;

    private OptionalLong drainedAt = OptionalLong.empty();
    private long pausedAt;
    private long completed;

    private int subtasks;

    /** The subtasks that may still write files by themselves. An erasure would miss those. */
    private int compacting;

    private final Backoff backoff = new Backoff();

    /** The epoch that the last look left the table in, if it failed while it was becoming the writer. */
    private OptionalLong startFailedIn = OptionalLong.empty();

    TableController(Setup setup, TableState restored, CommitMetrics metrics) {
        this.setup = setup;
        this.name = setup.table.name();
        this.job = setup.job;
        this.earlier = restored;
        this.metrics = metrics;
        heartbeat = new Heartbeat(job.id(), job.role());
        start = new TableStart(job.role(), heartbeat);
        admission = new JobAdmission(job);
    }

    String name() {
        return name;
    }

    TableState state() {
        return committer == null ? earlier : committer.state();
    }

    /** Whether the source has heard of the table, or need not wait for it. */
    boolean isSettled() {
        return hasRead || isParked();
    }

    void accept(TaskReport report) {
        if (report instanceof TaskReport.Written written) {
            // A table that has been abandoned has no committer, but its tasks do not know yet.
            if (committer != null) {
                committer.add(written.part());
            } else if (started != null) {
                CheckpointCommitter.discard(written.part(), started.commits());
            }
        } else if (report instanceof TaskReport.Rested) {
            compacting--;
            handOverIfDrained();
        } else if (report instanceof TaskReport.Replayed replayed) {
            difference.add(replayed.piece());
        } else if (report instanceof TaskReport.CaughtUp caughtUp) {
            replacedKeys += caughtUp.keys();
            subtasks = caughtUp.subtasks();
            if (++answers == caughtUp.subtasks()) {
                phase = Phase.WAITING;
                fenced(this::finishCatchUp);
            }
        } else if (report instanceof StreamItem.Paused paused) {
            pausedAt = Math.max(pausedAt, paused.checkpoint());
            drainedAt = ++answers == paused.readers() ? OptionalLong.of(pausedAt) : OptionalLong.empty();
            handOverIfDrained();
        } else if (report instanceof StreamItem.Failed failed && phase == Phase.CATCHING_UP) {
            catchUpFailure = failed.failure();
        } else if (report instanceof StreamItem.Failed failed && !isParked()) {
            park(failed.failure());
        } else if (report instanceof TaskReport.RoundFailed failed) {
            abandon(failed.failure());
        }
    }

    void prepareCommit(long checkpoint) {
        if (committer != null) {
            committer.prepare(checkpoint);
        }
    }

    /** Whether {@link #commit} has work to do, now that a checkpoint is complete. */
    boolean complete(long checkpoint) {
        completed = Math.max(completed, checkpoint);
        return phase == Phase.DRAINING || (committer != null && committer.hasPending());
    }

    void commit() {
        if (committer != null) {
            fenced(() -> requireNonNull(committer).commitUpTo(completed));
        }
        handOverIfDrained();
    }

    /** Whether {@link #step} has work to do. It is asked several times a second. */
    boolean isDue() {
        long now = System.currentTimeMillis();
        long pause = phase == Phase.WAITING && !isParked()
                ? Math.min(WATCH_MILLIS / 10, (now - waitingSince) / 20)
                : WATCH_MILLIS * Heartbeat.slowdown();
        return (phase == Phase.READING && heartbeat.isAsked()) || now - lookedAt >= pause;
    }

    void step() {
        boolean first = lookedAt == 0;
        lookedAt = System.currentTimeMillis();
        if (phase == Phase.READING && heartbeat.isAsked()) {
            drain();
        } else if (first) {
            look(true);
        } else if (phase == Phase.WAITING) {
            despiteOutage(() -> look(false), failure -> TableFailure.of(failure).isPresent());
        } else if (committer != null) {
            fenced(() -> despiteOutage(
                    requireNonNull(started).commits()::checkStillWriter, UserException.class::isInstance));
        }
    }

    /** Parks the table after a step has failed. What has not been committed by now never will be, so the timelines are void. */
    void abandon(TableFailure failure) {
        if (committer != null) {
            IOUtils.closeQuietly(committer);
            committer = null;
            earlier = TableState.NONE;
        }
        park(failure);
    }

    /** The input has ended. If that was before a failover, no task is left that could catch up or read anything again. */
    void checkFinished() {
        if (committer == null && !earlier.pending().isEmpty() && !isParked()) {
            throw new UserException("The job's input had ended, and " + name
                    + " got another writer before the last commit landed. Run the job again.");
        }
    }

    /** A job that has ended with a commit still to make is about to be restarted. */
    void close(boolean ended) {
        Beat.State last =
                ended && (committer == null || !committer.hasPending()) ? Beat.State.ENDED : Beat.State.INTERRUPTED;
        release();
        heartbeat.stop(last);
    }

    boolean isParked() {
        return metrics.parked().isPresent();
    }

    /** A failure before the claim has cost next to nothing, so the next look simply tries again. */
    private void park(TableFailure failure) {
        (started == null
                        ? startFailedIn
                        : OptionalLong.of(started.session().fence().epoch()))
                .ifPresent(epoch -> backoff.fail(epoch, failure, System.currentTimeMillis()));
        metrics.setParked(failure.reason());
        heartbeat.setParked(failure.reason());
        if (phase == Phase.READING) {
            drain();
            return;
        } else if (phase == Phase.WAITING) {
            stopWriting();
        }
        // It may have paused for a command, and the source be waiting for it to come back.
        setup.source.accept(new SourceCommand.Pause(name, true));
    }

    private void drain() {
        phase = Phase.DRAINING;
        answers = 0;
        drainedAt = OptionalLong.empty();
        setup.source.accept(new SourceCommand.Pause(name, isParked()));
        compacting = subtasks;
        setup.notices.accept(new Notice.Rest(name, setup.slot));
    }

    /** At the first look it lands what is pending even if a command is waiting, so that a job that keeps failing holds up nobody. */
    private void look(boolean first) {
        startFailedIn = OptionalLong.empty();
        try (HistoryTables seen = backoff.hasFailed() ? setup.table.find() : setup.table.openOrCreate()) {
            if (seen == null || !backoff.allows(seen.epoch(), System.currentTimeMillis())) {
                return;
            } else if (setup.topics != null && earlier.pending().isEmpty()) {
                Topics unused = setup.topics.apply(seen);
            }
            if (admission.look(seen) instanceof Admission.Waiting waiting) {
                metrics.say("waiting for " + waiting.reason() + ".");
                if (first) {
                    job.lastEpoch(seen).ifPresent(epoch -> heartbeat.start(seen, epoch, Beat.State.YIELDED));
                }
            } else if (first || !givesWay(seen)) {
                attempt(seen).ifPresent(this::begin);
            } else {
                heartbeat.set(Beat.State.YIELDED);
            }
        }
    }

    private Optional<TableStart.Started> attempt(HistoryTables seen) {
        try {
            return start.attempt(seen, earlier);
        } catch (RuntimeException e) {
            startFailedIn = OptionalLong.of(seen.epoch());
            throw e;
        }
    }

    private boolean givesWay(HistoryTables tables) {
        return setup.topics != null
                && System.currentTimeMillis() - waitingSince < PATIENCE_MILLIS
                && Heartbeat.isWanted(tables);
    }

    private void begin(TableStart.Started now) {
        started = now;
        HistoryTables tables = now.session().tables();
        if (now.plan() instanceof CatchUpPlan.Nothing) {
            earlier = new TableState(CommitPosition.of(tables), List.of());
        }
        if (givesWay(tables)) {
            handOver();
            return;
        }
        tables.evolution().notices().forEach(LOG::warn);
        if (now.plan() instanceof CatchUpPlan.Everything everything) {
            earlier = TableState.NONE;
            if (!tables.isEmpty()) {
                metrics.say("building state from the journal in epoch " + tables.epoch() + ", since "
                        + everything.reason() + ".");
            }
        }
        repairAttempts = 0;
        catchUp();
    }

    private void catchUp() {
        phase = Phase.CATCHING_UP;
        answers = 0;
        replacedKeys = 0;
        catchUpFailure = null;
        difference = new ReplayResult();
        setup.notices.accept(new Notice.CatchUp(
                name, setup.slot, requireNonNull(started).session().fence().epoch(), started.plan()));
    }

    private void finishCatchUp() {
        TableStart.Started now = requireNonNull(started);
        HistoryTables tables = now.session().tables();
        if (catchUpFailure != null) {
            earlier = TableState.NONE;
            park(catchUpFailure);
            return;
        } else if (difference.counts().differences() > 0 || tables.needsRepair()) {
            try {
                now.commits().commitHistory(difference.written(), difference.positions());
            } catch (TableCommit.CompactedException e) {
                if (++repairAttempts == MAX_REPAIR_ATTEMPTS) {
                    throw e;
                }
                catchUp();
                return;
            }
        }
        earlier = levelState(now);
        Topics topics = setup.topics == null ? null : setup.topics.apply(tables);
        if (topics != null) {
            // Noting where unread partitions start lets a later run tell if records have left them meanwhile.
            now.session().recordTopics(topics.ids(), topics.resumeAt(tables.offsets()));
        }
        sayCaughtUp(now.plan(), tables);
        earlier = levelState(now);
        committer = new CheckpointCommitter(now.commits(), subtasks, metrics, setup.notices);
        difference = new ReplayResult();
        phase = Phase.READING;
        hasRead = true;
        metrics.setPaused(false);
        metrics.setParked(null);
        heartbeat.setParked(null);
        setup.notices.accept(new Notice.Read(name, setup.slot, tables.epoch()));
        if (topics != null) {
            setup.source.accept(new SourceCommand.Read(
                    name,
                    setup.slot,
                    tables.epoch(),
                    tables.offsets(),
                    topics.ids(),
                    Set.copyOf(topics.end().keySet())));
        }
    }

    /** The position is taken from the tables, so they must not show another writer's commits. */
    private static TableState levelState(TableStart.Started now) {
        HistoryTables tables = now.session().tables();
        now.session().fence().check(tables.journal());
        now.session().fence().check(tables.history());
        return new TableState(CommitPosition.of(tables), List.of());
    }

    private void sayCaughtUp(CatchUpPlan plan, HistoryTables tables) {
        if (!(plan instanceof CatchUpPlan.Nothing) && !tables.isEmpty()) {
            metrics.say(String.format(
                            Locale.ROOT,
                            "level with the journal in epoch %d, with %s replaced.",
                            tables.epoch(),
                            Words.count(replacedKeys, "timeline"))
                    + (difference.counts().differences() > 0
                            ? " The history had " + difference.counts().describe()
                            : ""));
        } else if (metrics.hasSaidAnything()) {
            metrics.say("reading on, in epoch " + tables.epoch() + ".");
        }
    }

    /** Once every reader has paused, the first checkpoint that all have paused by holds everything that was read. */
    private void handOverIfDrained() {
        if (phase == Phase.DRAINING && compacting <= 0 && drainedAt.isPresent() && completed >= drainedAt.getAsLong()) {
            earlier = state();
            waitingSince = System.currentTimeMillis();
            handOver();
        }
    }

    private void handOver() {
        if (!isParked()) {
            metrics.say("handed over to a command, in epoch "
                    + requireNonNull(started).session().fence().epoch() + ".");
        }
        admission = new JobAdmission(job);
        stopWriting();
    }

    private void stopWriting() {
        release();
        phase = Phase.WAITING;
        metrics.setPaused(true);
        heartbeat.set(Beat.State.YIELDED);
    }

    private void release() {
        IOUtils.closeQuietly(committer);
        if (started != null) {
            started.commits().close();
            started.session().close();
        }
        committer = null;
        started = null;
    }

    /** A job that another has replaced ends for good. One that a command took for dead starts over. */
    private void fenced(Runnable step) {
        try {
            step.run();
        } catch (TakenOverException e) {
            try (HistoryTables now = setup.table.open()) {
                job.checkNotReplaced(now);
            }
            throw EntrySpec.claimedUnasked(name);
        }
    }

    /** Looking is not urgent, so an outage of the catalog does not fail a job that has nothing to commit. */
    private void despiteOutage(Runnable look, Predicate<RuntimeException> isNoOutage) {
        try {
            look.run();
        } catch (NoSuchTableException e) {
            throw new UserException(name + " or its journal has been dropped, so the job stops writing to it.");
        } catch (RuntimeException e) {
            if (isNoOutage.test(e)) {
                throw e;
            }
            LOG.warn("The catalog did not answer about {}, and is asked again", name, e);
        }
    }
}
