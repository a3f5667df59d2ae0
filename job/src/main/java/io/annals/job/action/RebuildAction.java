package io.annals.job.action;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.UsageException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.connectors.kafka.Topics;
import io.annals.core.UserException;
import io.annals.core.timeline.Edit;
import io.annals.job.batch.ControlEntries;
import io.annals.job.batch.ReplayCounts;
import io.annals.job.batch.ReplayJob;
import io.annals.job.batch.ReplayOperator;
import io.annals.job.batch.ReplaySpec;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.stream.Savepoints;
import io.annals.job.stream.StatePiece;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.state.api.SavepointWriter;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.jspecify.annotations.Nullable;

/** Makes histories agree with their journals, and can write the state that a job needs to go on with them. */
public final class RebuildAction {
    private static final int ATTEMPTS = 3;

    private final Engine engine;
    private final Pipeline pipeline;
    private final ProgressListener listener;

    public RebuildAction(Engine engine, Pipeline pipeline, ProgressListener listener) {
        this.engine = engine;
        this.pipeline = pipeline;
        this.listener = listener;
    }

    /** The command. {@code from} says where a job that starts from the savepoint begins to read. */
    public void run(TakeoverPolicy takeover, @Nullable String savepoint, @Nullable String from) {
        if (savepoint != null) {
            checkUnused(savepoint);
        }
        List<WriterSession> claims = new ArrayList<>();
        try {
            Map<String, Topics> topics = new HashMap<>();
            for (TableSpec table : pipeline.tables()) {
                claims.add(
                        savepoint == null
                                ? WriterSession.open(pipeline, table)
                                : WriterSession.openOrCreate(pipeline, table));
                takeover.check(claims.get(claims.size() - 1).tables());
                if (from != null && !table.topics().isEmpty()) {
                    topics.put(table.name(), Topics.describe(pipeline.kafka(), table.topics()));
                }
            }
            for (int i = 0; i < claims.size(); i++) {
                claims.get(i).take(takeover, listener);
                TableSpec table = pipeline.tables().get(i);
                Topics read = topics.get(table.name());
                if (read != null && from != null) {
                    StartPoint.of(table, read, from).apply(claims.get(i).tables(), listener);
                }
            }
            reconcile(claims.stream().map(WriterSession::tables).toList(), savepoint)
                    .forEach((table, counts) -> listener.say(table + ": " + describe(counts)));
            if (savepoint != null) {
                listener.say("Start the job from the savepoint " + savepoint);
            }
        } finally {
            claims.forEach(WriterSession::close);
        }
    }

    /** Writes the difference for tables that have been claimed. */
    Map<String, ReplayCounts> reconcile(List<HistoryTables> tables, @Nullable String savepoint) {
        for (int attempt = 1; ; attempt++) {
            try {
                return attempt(tables, savepoint);
            } catch (RuntimeException e) {
                if (savepoint != null) {
                    delete(savepoint);
                }
                if (!(e instanceof TableCommit.Compacted) || attempt == ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    static String describe(ReplayCounts counts) {
        if (counts.differences() == 0) {
            return "the history already agrees with the journal.";
        }
        return String.format(
                Locale.ROOT,
                "%,d versions added, %,d given another end, %,d restated, %,d removed.",
                counts.of(Edit.Operation.INSERT),
                counts.of(Edit.Operation.RETIRE) + counts.of(Edit.Operation.CHANGE_PERIOD),
                counts.of(Edit.Operation.RESTATE),
                counts.of(Edit.Operation.DELETE));
    }

    private Map<String, ReplayCounts> attempt(List<HistoryTables> all, @Nullable String savepoint) {
        ReplayJob job = new ReplayJob(engine, pipeline, listener);
        SavepointWriter writer = savepoint == null ? null : Savepoints.writer(job.environment());
        Map<String, Consumer<ReplayJob.Result>> commit = new LinkedHashMap<>();
        for (HistoryTables tables : all) {
            TableCommit commits = new TableCommit(tables, 0);
            JournalScan journal = tables.scanJournal();
            HistoryScan history = tables.scanHistory();
            ReplaySpec work = new ReplaySpec(
                    tables.name(),
                    ControlEntries.read(journal, tables.tableSchema()),
                    journal,
                    history,
                    null,
                    tables.target());
            DataStream<StatePiece> state =
                    job.add(work, writer == null ? ReplayOperator.State.DROPPED : ReplayOperator.State.EMITTED);
            if (writer != null) {
                Savepoints.add(writer, tables.name(), state, commits.lineageAfterHistory(tables));
            }
            commit.put(tables.name(), result -> commits.commitHistory(result.written, history, result.positions));
        }
        if (writer != null) {
            writer.write(savepoint);
        }
        Map<String, ReplayCounts> tallies = new LinkedHashMap<>();
        job.run("rebuild", upsert -> {}).forEach((table, result) -> {
            requireNonNull(commit.get(table)).accept(result);
            tallies.put(table, result.counts);
        });
        return tallies;
    }

    private static void checkUnused(String folder) {
        org.apache.flink.core.fs.Path path = new org.apache.flink.core.fs.Path(folder);
        try {
            if (path.getFileSystem().exists(path) && path.getFileSystem().listStatus(path).length > 0) {
                throw new UsageException("--savepoint " + folder + " is not empty. Name a new folder.");
            }
        } catch (IOException e) {
            throw new UsageException("--savepoint " + folder + " cannot be used: " + UserException.reason(e));
        }
    }

    /** A savepoint is only true together with the commit that follows its job. */
    private void delete(String savepoint) {
        org.apache.flink.core.fs.Path path = new org.apache.flink.core.fs.Path(savepoint);
        try {
            path.getFileSystem().delete(path, true);
        } catch (IOException e) {
            listener.say("Do not use the unfinished savepoint " + savepoint + ", which cannot be deleted: "
                    + UserException.reason(e));
        }
    }
}
