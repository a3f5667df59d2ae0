package io.annals.job.action;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.connectors.iceberg.maintenance.Maintenance;
import io.annals.core.UserException;
import io.annals.core.journal.JournalEntry;
import io.annals.job.batch.ControlEntries;
import io.annals.job.batch.LoadInput;
import io.annals.job.batch.ReplayCounts;
import io.annals.job.batch.ReplayJob;
import io.annals.job.batch.ReplayOperator;
import io.annals.job.batch.ReplaySpec;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.stream.Upsert;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One addition to a table's journal by a command, with the change of the history that follows. The journal's
 * commit is the addition. If the history's commit is then missed, the next command to write makes it up.
 */
final class Amendment implements AutoCloseable {
    private final Engine engine;
    private final Pipeline pipeline;
    private final TableSpec table;
    private final ProgressListener listener;
    private final @Nullable HistoryTables tables;
    private final @Nullable WriterSession claim;
    private final @Nullable Consumer<Upsert> planned;
    private ControlEntries control;
    private @Nullable ReplaySpec work;
    private boolean committed;

    /** With somewhere for planned rows to go, it is a dry run, and writes nothing. */
    Amendment(Engine engine, Pipeline pipeline, ProgressListener listener, @Nullable Consumer<Upsert> planned) {
        this.engine = engine;
        this.pipeline = pipeline;
        this.table = pipeline.single();
        this.listener = listener;
        this.planned = planned;
        claim = planned == null ? WriterSession.openOrCreate(pipeline, table) : null;
        tables = claim == null ? HistoryTables.find(pipeline.catalog(), table.definition()) : claim.tables();
        control = readControlEntries();
    }

    ControlEntries control() {
        return control;
    }

    RepeatedLoads repeatedLoads() {
        return new RepeatedLoads(table, control, tables == null ? null : tables.scanJournal());
    }

    boolean isDryRun() {
        return planned != null;
    }

    /** Whether an earlier command left the history behind, or the pipeline file tracks other columns now. */
    boolean needsRepair() {
        return tables != null
                && (!tables.isEmpty() || tables.wasRolledBack())
                && (tables.isHistoryBehind() || tables.isRetracked());
    }

    /** Becomes the writer, brings the history up to date, and returns the epoch to record entries in. */
    long begin(TakeoverPolicy takeover) {
        if (claim == null) {
            return tables == null ? 1 : tables.epoch() + 1;
        }
        claim.take(takeover, listener);
        if (needsRepair()) {
            listener.say(
                    table.name() + " was behind its journal or its pipeline file: " + RebuildAction.describe(repair()));
        }
        control = readControlEntries();
        return claim.tables().epoch();
    }

    /** Works out what the entries, and the files if there are any, do to the history. */
    ReplayJob.Result workOut(String name, List<JournalEntry> entries, @Nullable LoadInput intake) {
        work = new ReplaySpec(
                table.name(),
                control.with(entries),
                tables == null ? null : tables.scanJournal(),
                tables == null ? null : tables.scanHistory(),
                intake,
                claim == null ? null : claim.tables().target());
        ReplayJob job = new ReplayJob(engine, pipeline, listener);
        job.add(work, ReplayOperator.State.DROPPED);
        return requireNonNull(
                job.run(name, requireNonNullElse(planned, upsert -> {})).get(table.name()));
    }

    void commit(List<JournalEntry> entries, ReplayJob.Result result) {
        if (claim == null) {
            return;
        }
        TableCommit commits = new TableCommit(claim.tables(), 0);
        committed = true;
        try (JournalWriter writer = new JournalWriter(claim.tables().target())) {
            entries.forEach(writer::write);
            commits.commitJournal(result.written.and(writer.finish()));
            commits.commitHistory(
                    result.written, requireNonNull(requireNonNull(work).history()), result.positions);
        } catch (TableCommit.Compacted e) {
            repair();
        }
        try {
            Maintenance.catchUp(claim.tables());
        } catch (RuntimeException e) {
            listener.say("Everything is committed, but compacting " + table.name() + " failed: "
                    + UserException.reason(e) + ". Run 'annals maintain'.");
        }
    }

    void discard(ReplayJob.Result result) {
        if (claim != null) {
            result.written.discard(claim.tables().target());
        }
    }

    @Override
    public void close() {
        if (claim != null) {
            if (!committed) {
                claim.abandon();
            }
            claim.close();
        } else if (tables != null) {
            tables.close();
        }
    }

    private ReplayCounts repair() {
        return requireNonNull(new RebuildAction(engine, pipeline, listener)
                .reconcile(List.of(requireNonNull(tables)), null)
                .get(table.name()));
    }

    private ControlEntries readControlEntries() {
        return tables == null
                ? new ControlEntries(table.definition().initialSchema(), List.of())
                : ControlEntries.read(tables.scanJournal(), tables.tableSchema());
    }
}
