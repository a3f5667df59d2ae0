package io.annals.job.stream;

import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.commit.Committable;
import io.annals.connectors.iceberg.commit.Heartbeat;
import io.annals.connectors.iceberg.commit.JobCommits;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.commit.TakenOverException;
import io.annals.connectors.iceberg.commit.TakeoverPolicy;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.commit.WriterSession;
import io.annals.connectors.iceberg.data.DataFileJson;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Erasures;
import io.annals.core.journal.Offsets;
import io.annals.job.stream.state.CatchUpPlan;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * How a job gets a table, from any state or none. It lands the state's pending commits, or else fences them by a claim,
 * and works out which timelines the state has wrong. Nothing is read before that.
 */
final class TableStart {
    /** The table is the job's. */
    record Started(WriterSession session, TableCommit commits, CatchUpPlan plan) {}

    private final boolean sink;
    private final Heartbeat heartbeat;

    /** A position from which going on has been tried in vain. */
    private @Nullable CommitPosition deadEnd;

    TableStart(Beat.Role role, Heartbeat heartbeat) {
        this.sink = role == Beat.Role.SINK;
        this.heartbeat = heartbeat;
    }

    /** The job must have been admitted on these tables. Gives nothing if it has to look again. */
    Optional<Started> attempt(HistoryTables seen, TableState state) {
        CommitPosition position = state.position();
        try {
            if (position != null
                    && !position.equals(deadEnd)
                    && position.isAheadOf(seen)
                    && !seen.isRetracked()
                    && !seen.hasEarlierFormat()) {
                return in(WriterSession.resume(seen, heartbeat), commits -> land(commits, position, state.pending()));
            }
            if (position != null && sink) {
                checkSinkCanGoOn(seen, position, state.pending());
            }
            return in(
                    WriterSession.claim(seen, heartbeat, TakeoverPolicy.RESPECT),
                    commits -> Optional.of(plan(commits, state)));
        } catch (TakenOverException e) {
            return Optional.empty();
        }
    }

    private Optional<Started> in(WriterSession session, Function<TableCommit, Optional<CatchUpPlan>> planner) {
        Optional<Started> started = Optional.empty();
        TableCommit commits = new TableCommit(session.tables(), session.fence());
        try {
            started = planner.apply(commits).map(plan -> new Started(session, commits, plan));
            return started;
        } finally {
            if (started.isEmpty()) {
                commits.close();
                session.close();
            }
        }
    }

    private Optional<CatchUpPlan> land(TableCommit commits, CommitPosition position, List<Committable> pending) {
        try {
            pending.forEach(commits::commit);
            CommitPosition reached = CommitPosition.of(commits.tables());
            if (reached.journal().equals(position.journal())
                    && reached.history().equals(position.history())
                    && !commits.tables().isHistoryBehind()) {
                return Optional.of(new CatchUpPlan.Nothing());
            }
        } catch (TakenOverException | TableCommit.MissingFileException e) {
            // Another restore of this state got there first, or a file has gone. A claim gets past both.
        }
        deadEnd = position;
        return Optional.empty();
    }

    private CatchUpPlan plan(TableCommit commits, TableState state) {
        HistoryTables tables = commits.tables();
        CommitPosition position = state.position();
        if (position == null || !position.isOfJournal(tables)) {
            return new CatchUpPlan.Everything("the job has no state of this table");
        }
        JobCommits landed = JobCommits.of(tables.journal().properties());
        List<Committable> unlanded = unlanded(landed, state.pending());
        if (sink) {
            unlanded.forEach(commit -> journalAgain(commits, commit));
        }
        List<String> files = unlanded.stream()
                .flatMap(commit -> commit.written().journalFiles().stream())
                .toList();
        if (!position.isOf(tables) || tables.needsRepair()) {
            return new CatchUpPlan.Everything(
                    tables.isRetracked()
                            ? "the tracking has changed"
                            : "the history is behind the journal, or behind this release's rules");
        } else if (position.journal().epoch()
                < PropertyUtil.propertyAsLong(tables.journal().properties(), StoredProperties.REPLAY_BEFORE, 0)) {
            return new CatchUpPlan.Everything(
                    "the state is from before new tracking, a rollback, a relocation or an earlier release's write");
        } else if (DataFileJson.anyMissing(tables.journal(), DataFileJson.read(tables.journal(), files))
                .isPresent()) {
            return new CatchUpPlan.Everything("a file of a pending commit has been deleted");
        }
        CommitPosition known = unlanded.isEmpty() ? position : unlanded.get(0).before();
        return new CatchUpPlan.Since(known, landed.anyAfter(known.journal()), files);
    }

    /** A sink cannot move its source. Rows that a job has committed since its state would come again. */
    private void checkSinkCanGoOn(HistoryTables tables, CommitPosition position, List<Committable> pending) {
        JobCommits landed = JobCommits.of(tables.journal().properties());
        List<Committable> unlanded = unlanded(landed, pending);
        if (!position.isOfJournal(tables)
                || landed.anyAfter(
                        (unlanded.isEmpty() ? position : unlanded.get(0).before()).journal())) {
            throw new UserException("The sink's state for " + tables.name() + " is out of date: "
                    + (position.isOfJournal(tables)
                            ? "a job has committed to the table since"
                            : "it belongs to another table of that name")
                    + ". Start from the job's latest savepoint, or without one and with the source set back.");
        }
    }

    /** Nor will the rows of a sink's fenced commit come again, so they are journaled now, less any of erased keys. */
    private void journalAgain(TableCommit commits, Committable fenced) {
        HistoryTables tables = commits.tables();
        List<DataFile> files =
                DataFileJson.read(tables.journal(), fenced.written().journalFiles());
        DataFileJson.anyMissing(tables.journal(), files).ifPresent(file -> {
            throw new TableCommit.MissingFileException(file, tables.name());
        });
        JournalScan journal = tables.scanJournal();
        Erasures erasures = journal.erasures();
        try (Sorter<Decoded> sorted = new Sorter<>(Decoded.ENCODING);
                JournalWriter writer = tables.target().journalWriter(KeyGroups.ALL)) {
            journal.readWritten(files, (key, entry) -> {
                Decoded kept = erasures.censor((Decoded) entry);
                sorted.add(tables.tableSchema().keyOrNone(kept.row()).bytes(), kept);
            });
            sorted.drain(writer::write);
            commits.commitInPlaceOf(fenced.stamp(), WriteResult.of(writer.finish(), Offsets.NONE));
        }
    }

    private static List<Committable> unlanded(JobCommits landed, List<Committable> pending) {
        return pending.stream()
                .dropWhile(commit -> landed.includes(commit.stamp()))
                .toList();
    }
}
