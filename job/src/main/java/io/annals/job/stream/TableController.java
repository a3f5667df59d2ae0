package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.SharedCatalog;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.connectors.iceberg.commit.Admission;
import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.commit.Heartbeat;
import io.annals.connectors.iceberg.commit.JobAdmission;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.commit.TakenOverException;
import io.annals.connectors.kafka.SourceCommand;
import io.annals.connectors.kafka.Topics;
import io.annals.job.batch.ReplayResult;
import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.apache.flink.util.IOUtils;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one place that decides what a job does with a table. It gets the table, has the state catch up, has records read,
 * commits each checkpoint's files, and hands the table to a command that asks for it:
 *
 * <pre>
 * WAITING -> CATCHING_UP -> READING -> DRAINING -> WAITING
 * </pre>
 *
 * <p>It assumes that all calls come from one thread, and that reports come in line with the checkpoints' barriers. So
 * {@link #state} always describes the timelines of the same checkpoint.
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

    private final StreamSpec spec;
    private final Consumer<Notice> notices;
    private final Consumer<SourceCommand> source;
    private final CommitMetrics metrics;
    private final SharedCatalog catalog;
    private final Heartbeat heartbeat;
    private final TableStart start;
    private JobAdmission admission;
    private Phase phase = Phase.WAITING;
    private long waitingSince = System.currentTimeMillis();
    private long lookedAt;

    /** The state as it was restored or handed over, until the timelines have caught up. */
    private TableState earlier;

    private TableStart.@Nullable Started started;
    private @Nullable CheckpointCommitter committer;
    private ReplayResult difference = new ReplayResult();
    private long replacedKeys;
    private int repairAttempts;

    /** The subtasks or readers that have answered, and the latest checkpoint at which a reader has paused. */
    private int answers;

    private OptionalLong drainedAt = OptionalLong.empty();
    private long pausedAt;
    private long completed;

    TableController(
            StreamSpec spec,
            TableState restored,
            Consumer<Notice> notices,
            Consumer<SourceCommand> source,
            CommitMetrics metrics) {
        this.spec = spec;
        this.earlier = restored;
        this.notices = notices;
        this.source = spec.topics() == null ? command -> {} : source;
        this.metrics = metrics;
        catalog = new SharedCatalog(spec.table().catalog());
        heartbeat = new Heartbeat(spec.job().id(), spec.job().role());
        start = new TableStart(spec, heartbeat);
        admission = new JobAdmission(spec.job());
    }

    TableState state() {
        return committer == null ? earlier : committer.state();
    }

    void accept(TaskReport report) {
        if (report instanceof TaskReport.Written written) {
            requireNonNull(committer).add(written.files());
        } else if (report instanceof TaskReport.Restored restored) {
            earlier = restored.pending().isEmpty() ? earlier : new TableState(earlier.position(), restored.pending());
            look(true);
        } else if (report instanceof TaskReport.Replayed replayed) {
            difference.add(replayed.piece());
        } else if (report instanceof TaskReport.CaughtUp caughtUp) {
            replacedKeys += caughtUp.keys();
            if (++answers == caughtUp.subtasks()) {
                fenced(this::finishCatchUp);
            }
        } else if (report instanceof StreamItem.Paused paused) {
            pausedAt = Math.max(pausedAt, paused.checkpoint());
            drainedAt = ++answers == paused.readers() ? OptionalLong.of(pausedAt) : OptionalLong.empty();
            handOverIfDrained();
        }
    }

    void prepareCommit(long checkpoint) {
        if (committer != null) {
            committer.prepare(checkpoint);
        }
    }

    void commitUpTo(long checkpoint) {
        completed = Math.max(completed, checkpoint);
        if (committer != null) {
            fenced(() -> requireNonNull(committer).commitUpTo(checkpoint));
            handOverIfDrained();
        }
    }

    /** Takes whatever step is due. It is called several times a second. */
    void tick() {
        long now = System.currentTimeMillis();
        if (phase == Phase.READING && heartbeat.isAsked()) {
            phase = Phase.DRAINING;
            answers = 0;
            drainedAt = OptionalLong.empty();
            source.accept(new SourceCommand.Pause());
        } else if (phase == Phase.WAITING && now - lookedAt >= Math.min(WATCH_MILLIS / 10, (now - waitingSince) / 20)) {
            despiteOutage(() -> look(false));
        } else if (phase != Phase.WAITING && now - lookedAt >= WATCH_MILLIS) {
            lookedAt = now;
            fenced(() -> despiteOutage(requireNonNull(started).commits()::checkStillWriter));
        }
    }

    /** The input has ended. If that was before a failover, no task is left that could catch up or read anything again. */
    void checkFinished() {
        if (committer == null && !earlier.pending().isEmpty()) {
            throw new UserException("The job's input had ended, and " + spec.name()
                    + " got another writer before the last commit landed. Run the job again.");
        }
    }

    /** A job that has ended with a commit still to make is about to be restarted. */
    void close(boolean ended) {
        Beat.State last =
                ended && (committer == null || committer.state().pending().isEmpty())
                        ? Beat.State.ENDED
                        : Beat.State.INTERRUPTED;
        release();
        heartbeat.stop(last);
        catalog.close();
    }

    /** At the first look it lands what is pending even if a command is waiting, so that a job that keeps failing holds up nobody. */
    private void look(boolean first) {
        lookedAt = System.currentTimeMillis();
        try (HistoryTables seen = spec.table().openOrCreate()) {
            if (admission.look(seen) instanceof Admission.Waiting waiting) {
                metrics.say("waiting for " + waiting.reason() + ".");
                if (first) {
                    spec.job().lastEpoch(seen).ifPresent(epoch -> heartbeat.start(seen, epoch, Beat.State.YIELDED));
                }
            } else if (first || !givesWay(seen)) {
                start.attempt(seen, earlier).ifPresent(this::begin);
            } else {
                heartbeat.set(Beat.State.YIELDED);
            }
        }
    }

    private boolean givesWay(HistoryTables tables) {
        return spec.topics() != null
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
        difference = new ReplayResult();
        notices.accept(
                new Notice.CatchUp(requireNonNull(started).session().fence().epoch(), started.plan()));
    }

    private void finishCatchUp() {
        TableStart.Started now = requireNonNull(started);
        HistoryTables tables = now.session().tables();
        if (difference.counts().differences() > 0 || tables.needsRepair()) {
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
        Topics topics = spec.topics();
        if (topics != null) {
            topics.checkSame(StoredProperties.topicIds(tables.journal()));
            // Noting where unread partitions start lets a later run tell if records have left them meanwhile.
            now.session().recordTopics(topics.ids(), tables.offsets().orElse(topics.start()));
        }
        if (!(now.plan() instanceof CatchUpPlan.Nothing) && !tables.isEmpty()) {
            metrics.say(String.format(
                            Locale.ROOT,
                            "level with the journal in epoch %d, with %,d timelines replaced.",
                            tables.epoch(),
                            replacedKeys)
                    + (difference.counts().differences() > 0
                            ? " The history had " + difference.counts().describe()
                            : ""));
        } else if (metrics.hasSaidAnything()) {
            metrics.say("reading on, in epoch " + tables.epoch() + ".");
        }
        // The position is taken from the tables, so they must not show another writer's commits.
        now.session().fence().check(tables.journal());
        now.session().fence().check(tables.history());
        committer = new CheckpointCommitter(now.commits(), metrics);
        earlier = TableState.NONE;
        difference = new ReplayResult();
        phase = Phase.READING;
        metrics.setPaused(false);
        notices.accept(new Notice.Read(tables.epoch()));
        source.accept(new SourceCommand.Read(tables.epoch(), tables.offsets()));
    }

    /** Once every reader has paused, the first checkpoint that all have paused by holds everything that was read. */
    private void handOverIfDrained() {
        if (phase == Phase.DRAINING && drainedAt.isPresent() && completed >= drainedAt.getAsLong()) {
            earlier = state();
            waitingSince = System.currentTimeMillis();
            handOver();
        }
    }

    private void handOver() {
        metrics.say("handed over to a command, in epoch "
                + requireNonNull(started).session().fence().epoch() + ".");
        release();
        phase = Phase.WAITING;
        admission = new JobAdmission(spec.job());
        metrics.setPaused(true);
        heartbeat.set(Beat.State.YIELDED);
    }

    private void release() {
        IOUtils.closeAllQuietly(committer, started == null ? null : started.session());
        committer = null;
        started = null;
    }

    /** A job that another has replaced ends for good. One that a command took for dead starts over. */
    private void fenced(Runnable step) {
        try {
            step.run();
        } catch (TakenOverException e) {
            try (HistoryTables now = spec.table().open()) {
                spec.job().checkNotReplaced(now);
            }
            throw spec.claimedUnasked();
        }
    }

    /** Looking is not urgent, so an outage of the catalog does not fail a job that has nothing to commit. */
    private void despiteOutage(Runnable look) {
        try {
            look.run();
        } catch (NoSuchTableException e) {
            throw new UserException(spec.name() + " or its journal has been dropped, so the job stops.");
        } catch (UserException e) {
            throw e;
        } catch (RuntimeException e) {
            LOG.warn("The catalog did not answer about {}, and is asked again", spec.name(), e);
        }
    }
}
