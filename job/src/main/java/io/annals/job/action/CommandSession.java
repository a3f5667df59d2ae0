package io.annals.job.action;

import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.TableLocator;
import io.annals.connectors.iceberg.commit.Admission;
import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.Heartbeat;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.commit.TakenOverException;
import io.annals.connectors.iceberg.commit.TakeoverPolicy;
import io.annals.connectors.iceberg.commit.WriterSession;
import io.annals.connectors.iceberg.commit.Writers;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.row.KeySelection;
import io.annals.job.batch.ReplayResult;
import io.annals.job.batch.ReplaySpec;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A command's turn as a table's writer. It waits for that turn, and asks a running job to hand the table over. */
final class CommandSession implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(CommandSession.class);
    private static final long POLL_MILLIS = 100;
    private static final int MAX_REBUILD_ATTEMPTS = 3;

    /** A new journal has epoch 1. */
    private static final long FIRST_CLAIM = 2;

    private final ActionContext context;
    private final Heartbeat heartbeat;
    private final WriterSession session;
    private final TableCommit commits;

    private CommandSession(ActionContext context, Heartbeat heartbeat, WriterSession session) {
        this.context = context;
        this.heartbeat = heartbeat;
        this.session = session;
        this.commits = new TableCommit(session.tables(), session.fence());
    }

    /** Opens the tables in the given way, as often as it has to look. */
    static CommandSession begin(ActionContext context, String command, Supplier<HistoryTables> open) {
        Heartbeat heartbeat = new Heartbeat(UUID.randomUUID().toString(), Beat.Role.COMMAND);
        Set<String> said = new HashSet<>();
        Consumer<String> sayOnce =
                message -> Optional.of(message).filter(said::add).ifPresent(context.listener()::say);
        HistoryTables seen = open.get();
        try {
            LOG.info("{}: {} asks for the table", seen.name(), command);
            checkSameSettingsAsJob(seen, context.takeover());
            checkJobIsUpgraded(seen, context.takeover());
            for (int look = 1; ; look++) {
                if (Admission.ofCommand(seen, context.takeover()) instanceof Admission.Waiting waiting) {
                    sayOnce.accept(seen.name() + ": waiting for " + waiting.reason() + ".");
                    heartbeat.request(seen);
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(POLL_MILLIS * Math.min(10, 1 + look / 50)));
                } else {
                    seen.evolution().notices().forEach(sayOnce);
                    try {
                        return new CommandSession(
                                context, heartbeat, WriterSession.claim(seen, heartbeat, context.takeover()));
                    } catch (TakenOverException e) {
                        // Another writer was quicker, and is seen at the next look.
                    }
                }
                HistoryTables earlier = seen;
                seen = open.get();
                earlier.close();
            }
        } catch (RuntimeException | Error e) {
            heartbeat.stop(Beat.State.ENDED);
            throw e;
        } finally {
            heartbeat.withdrawRequest();
            seen.close();
        }
    }

    /** A claim gives the table today's format, which a job of an earlier release refuses. */
    private static void checkJobIsUpgraded(HistoryTables tables, TakeoverPolicy takeover) {
        if (takeover == TakeoverPolicy.RESPECT && tables.hasEarlierFormat()) {
            new Writers(tables).job().ifPresent(job -> {
                throw new UserException(
                        tables.name() + " is kept by a job of an earlier release, " + job.describe()
                                + ", which could not go on after this command. Stop that job, and start it with this release first.");
            });
        }
    }

    /** A job has applied its own file's edits, and would take back any others as soon as it had the table again. */
    private static void checkSameSettingsAsJob(HistoryTables tables, TakeoverPolicy takeover) {
        if (takeover == TakeoverPolicy.RESPECT
                && tables.hasHistory()
                && (tables.isRetracked() || tables.hasEditsToApply())) {
            new Writers(tables)
                    .job()
                    .filter(job -> hasOwnEdits(tables.locator()))
                    .ifPresent(job -> {
                        throw new UserException(
                                "This pipeline file has edits that " + tables.name() + " lacks, and its job, "
                                        + job.describe()
                                        + ", is running. Use the job's file, or start the job with this one first and let it catch up.");
                    });
        }
    }

    /** Columns that a load adds are no edits of the file. Nor are those that the job is adding just now, so it looks more than once. */
    private static boolean hasOwnEdits(TableLocator table) {
        for (int look = 0; look < (table.definition().growth() == null ? 1 : 10); look++) {
            try (HistoryTables plain = table.expecting(List.of()).open()) {
                if (!plain.isRetracked() && !plain.hasEditsToApply()) {
                    return false;
                }
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(POLL_MILLIS));
        }
        return true;
    }

    HistoryTables tables() {
        return session.tables();
    }

    WriterSession writer() {
        return session;
    }

    TableCommit commits() {
        return commits;
    }

    /** Makes up for a crash between two commits, a rollback, a change of tracking, or the rules of an earlier release. */
    void repair() {
        if (tables().needsRepair()) {
            ReplayCounts counts = rebuild();
            context.listener()
                    .say(tables().name()
                            + " was behind its journal, its pipeline file or this release's rules, and has been replayed: "
                            + (counts.differences() == 0 ? "no version changed." : counts.describe()));
        }
    }

    /** Compares all of the history with the journal, and commits the difference. */
    ReplayCounts rebuild() {
        for (int attempt = 1; ; attempt++) {
            ReplaySpec.Stored all = ReplaySpec.Stored.of(tables(), KeySelection.ALL);
            ReplaySpec spec = new ReplaySpec(
                    tables().name(),
                    all.journal().controlEntries(),
                    all,
                    null,
                    new ReplaySpec.ToFiles(tables().target()));
            ReplayResult result = context.replays().run("rebuild", spec, edit -> {});
            try {
                commits.commitHistory(result.written(), result.positions());
                return result.counts();
            } catch (TableCommit.CompactedException e) {
                if (attempt == MAX_REBUILD_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    static String describe(ReplayCounts counts) {
        return counts.differences() == 0 ? "the history already agrees with the journal." : counts.describe();
    }

    /** Takes back the creation of a table that no other writer has had, and into which nothing has come. */
    void dropIfUnused() {
        try {
            if (session.fence().epoch() == FIRST_CLAIM) {
                heartbeat.stop(Beat.State.ENDED);
                session.dropIfEmpty();
            }
        } catch (TakenOverException e) {
            // It is the new writer's now.
        }
    }

    @Override
    public void close() {
        heartbeat.stop(Beat.State.ENDED);
        session.close();
    }
}
