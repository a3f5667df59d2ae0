package io.annals.job.flow;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.Misuse;
import io.annals.connectors.Refusal;
import io.annals.connectors.iceberg.Commits;
import io.annals.connectors.iceberg.HistoryScan;
import io.annals.connectors.iceberg.JournalScan;
import io.annals.connectors.iceberg.Tables;
import io.annals.connectors.kafka.Topics;
import io.annals.job.operator.StatePiece;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.replay.Ledger;
import io.annals.job.replay.ReplayOperator;
import io.annals.job.replay.Tally;
import io.annals.job.replay.Work;
import io.annals.job.timeline.Edit;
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
public final class Rebuild {
    private static final int ATTEMPTS = 3;

    private final Engine engine;
    private final Pipeline pipeline;
    private final Listener listener;

    public Rebuild(Engine engine, Pipeline pipeline, Listener listener) {
        this.engine = engine;
        this.pipeline = pipeline;
        this.listener = listener;
    }

    /** The command. {@code from} says where a job that starts from the savepoint begins to read. */
    public void run(Courtesy courtesy, @Nullable String savepoint, @Nullable String from) {
        if (savepoint != null) {
            checkUnused(savepoint);
        }
        List<Claim> claims = new ArrayList<>();
        try {
            Map<String, Topics> topics = new HashMap<>();
            for (TableSpec table : pipeline.tables()) {
                claims.add(savepoint == null ? Claim.open(pipeline, table) : Claim.openOrCreate(pipeline, table));
                courtesy.check(claims.get(claims.size() - 1).tables());
                if (from != null && !table.topics().isEmpty()) {
                    topics.put(table.name(), Topics.describe(pipeline.kafka(), table.topics()));
                }
            }
            for (int i = 0; i < claims.size(); i++) {
                claims.get(i).take(courtesy, listener);
                TableSpec table = pipeline.tables().get(i);
                Topics read = topics.get(table.name());
                if (read != null && from != null) {
                    StartPoint.of(table, read, from).apply(claims.get(i).tables(), listener);
                }
            }
            reconcile(claims.stream().map(Claim::tables).toList(), savepoint)
                    .forEach((table, tally) -> listener.say(table + ": " + describe(tally)));
            if (savepoint != null) {
                listener.say("Start the job from the savepoint " + savepoint);
            }
        } finally {
            claims.forEach(Claim::close);
        }
    }

    /** Writes the difference for tables that have been claimed. */
    Map<String, Tally> reconcile(List<Tables> tables, @Nullable String savepoint) {
        for (int attempt = 1; ; attempt++) {
            try {
                return attempt(tables, savepoint);
            } catch (RuntimeException e) {
                if (savepoint != null) {
                    delete(savepoint);
                }
                if (!(e instanceof Commits.Compacted) || attempt == ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    static String describe(Tally tally) {
        if (tally.differences() == 0) {
            return "the history already agrees with the journal.";
        }
        return String.format(
                Locale.ROOT,
                "%,d versions added, %,d given another end, %,d restated, %,d removed.",
                tally.of(Edit.Operation.INSERT),
                tally.of(Edit.Operation.RETIRE) + tally.of(Edit.Operation.CHANGE_PERIOD),
                tally.of(Edit.Operation.RESTATE),
                tally.of(Edit.Operation.DELETE));
    }

    private Map<String, Tally> attempt(List<Tables> all, @Nullable String savepoint) {
        ReplayJob job = new ReplayJob(engine, pipeline, listener);
        SavepointWriter writer = savepoint == null ? null : Savepoints.writer(job.environment());
        Map<String, Consumer<ReplayJob.Result>> commit = new LinkedHashMap<>();
        for (Tables tables : all) {
            Commits commits = new Commits(tables, 0);
            JournalScan journal = tables.scanJournal();
            HistoryScan history = tables.scanHistory();
            Work work = new Work(
                    tables.name(), Ledger.read(journal, tables.layout()), journal, history, null, tables.target());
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
        Map<String, Tally> tallies = new LinkedHashMap<>();
        job.run("rebuild", upsert -> {}).forEach((table, result) -> {
            requireNonNull(commit.get(table)).accept(result);
            tallies.put(table, result.tally);
        });
        return tallies;
    }

    private static void checkUnused(String folder) {
        org.apache.flink.core.fs.Path path = new org.apache.flink.core.fs.Path(folder);
        try {
            if (path.getFileSystem().exists(path) && path.getFileSystem().listStatus(path).length > 0) {
                throw new Misuse("--savepoint " + folder + " is not empty. Name a new folder.");
            }
        } catch (IOException e) {
            throw new Misuse("--savepoint " + folder + " cannot be used: " + Refusal.reason(e));
        }
    }

    /** A savepoint is only true together with the commit that follows its job. */
    private void delete(String savepoint) {
        org.apache.flink.core.fs.Path path = new org.apache.flink.core.fs.Path(savepoint);
        try {
            path.getFileSystem().delete(path, true);
        } catch (IOException e) {
            listener.say("Do not use the unfinished savepoint " + savepoint + ", which cannot be deleted: "
                    + Refusal.reason(e));
        }
    }
}
