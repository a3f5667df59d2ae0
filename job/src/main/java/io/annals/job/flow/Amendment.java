package io.annals.job.flow;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.Refusal;
import io.annals.connectors.iceberg.Commits;
import io.annals.connectors.iceberg.JournalWriter;
import io.annals.connectors.iceberg.Maintenance;
import io.annals.connectors.iceberg.Tables;
import io.annals.connectors.rows.Entry;
import io.annals.job.operator.Upsert;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.replay.Intake;
import io.annals.job.replay.Ledger;
import io.annals.job.replay.ReplayOperator;
import io.annals.job.replay.Tally;
import io.annals.job.replay.Work;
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
    private final Listener listener;
    private final @Nullable Tables tables;
    private final @Nullable Claim claim;
    private final @Nullable Consumer<Upsert> planned;
    private Ledger ledger;
    private @Nullable Work work;
    private boolean committed;

    /** With somewhere for planned rows to go, it is a dry run, and writes nothing. */
    Amendment(Engine engine, Pipeline pipeline, Listener listener, @Nullable Consumer<Upsert> planned) {
        this.engine = engine;
        this.pipeline = pipeline;
        this.table = pipeline.single();
        this.listener = listener;
        this.planned = planned;
        claim = planned == null ? Claim.openOrCreate(pipeline, table) : null;
        tables = claim == null ? Tables.find(pipeline.catalog(), table.definition()) : claim.tables();
        ledger = readLedger();
    }

    Ledger ledger() {
        return ledger;
    }

    RepeatedLoads repeatedLoads() {
        return new RepeatedLoads(table, ledger, tables == null ? null : tables.scanJournal());
    }

    boolean isDryRun() {
        return planned != null;
    }

    /** Whether an earlier command left the history behind, or the pipeline file tracks other columns now. */
    boolean needsMending() {
        return tables != null
                && (!tables.isEmpty() || tables.wasRolledBack())
                && (tables.isHistoryBehind() || tables.isRetracked());
    }

    /** Becomes the writer, brings the history up to date, and returns the epoch to record entries in. */
    long begin(Courtesy courtesy) {
        if (claim == null) {
            return tables == null ? 1 : tables.epoch() + 1;
        }
        claim.take(courtesy, listener);
        if (needsMending()) {
            listener.say(table.name() + " was behind its journal or its pipeline file: " + Rebuild.describe(mend()));
        }
        ledger = readLedger();
        return claim.tables().epoch();
    }

    /** Works out what the entries, and the files if there are any, do to the history. */
    ReplayJob.Result workOut(String name, List<Entry> entries, @Nullable Intake intake) {
        work = new Work(
                table.name(),
                ledger.with(entries),
                tables == null ? null : tables.scanJournal(),
                tables == null ? null : tables.scanHistory(),
                intake,
                claim == null ? null : claim.tables().target());
        ReplayJob job = new ReplayJob(engine, pipeline, listener);
        job.add(work, ReplayOperator.State.DROPPED);
        return requireNonNull(
                job.run(name, requireNonNullElse(planned, upsert -> {})).get(table.name()));
    }

    void commit(List<Entry> entries, ReplayJob.Result result) {
        if (claim == null) {
            return;
        }
        Commits commits = new Commits(claim.tables(), 0);
        committed = true;
        try (JournalWriter writer = new JournalWriter(claim.tables().target())) {
            entries.forEach(writer::write);
            commits.commitJournal(result.written.and(writer.finish()));
            commits.commitHistory(
                    result.written, requireNonNull(requireNonNull(work).history()), result.positions);
        } catch (Commits.Compacted e) {
            mend();
        }
        try {
            Maintenance.catchUp(claim.tables());
        } catch (RuntimeException e) {
            listener.say("Everything is committed, but compacting " + table.name() + " failed: " + Refusal.reason(e)
                    + ". Run 'annals maintain'.");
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

    private Tally mend() {
        return requireNonNull(new Rebuild(engine, pipeline, listener)
                .reconcile(List.of(requireNonNull(tables)), null)
                .get(table.name()));
    }

    private Ledger readLedger() {
        return tables == null
                ? new Ledger(table.definition().freshLayout(), List.of())
                : Ledger.read(tables.scanJournal(), tables.layout());
    }
}
