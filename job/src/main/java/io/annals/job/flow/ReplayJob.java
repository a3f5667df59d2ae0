package io.annals.job.flow;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.Measure;
import io.annals.connectors.iceberg.Written;
import io.annals.job.operator.KeySerializer;
import io.annals.job.operator.StatePiece;
import io.annals.job.operator.Upsert;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.replay.FeedOperator;
import io.annals.job.replay.Finding;
import io.annals.job.replay.Item;
import io.annals.job.replay.ReplayOperator;
import io.annals.job.replay.Tally;
import io.annals.job.replay.Work;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.IOUtils;

/** The batch job behind load, retract and rebuild: journal, files and history in; only the difference out. */
final class ReplayJob {
    /** What the job found for one table. */
    static final class Result {
        final Tally tally = new Tally();
        final Map<Integer, BitSet> positions = new HashMap<>();
        final List<Finding.Read> files = new ArrayList<>();
        Written written = Written.NOTHING;

        private void add(Finding finding, Consumer<Upsert> planned) {
            if (finding instanceof Finding.Files ready) {
                written = written.and(ready.written());
            } else if (finding instanceof Finding.Counts counts) {
                tally.add(counts.tally());
            } else if (finding instanceof Finding.Read read) {
                files.add(read);
            } else if (finding instanceof Finding.Planned rows) {
                rows.upserts().forEach(planned);
            } else if (finding instanceof Finding.Positions some) {
                BitSet all = positions.computeIfAbsent(some.file(), file -> new BitSet());
                some.positions().stream().forEach(position -> all.set(some.offset() + position));
            }
        }
    }

    private final StreamExecutionEnvironment environment;
    private final Listener listener;
    private final Map<String, Result> results = new LinkedHashMap<>();
    private final List<DataStream<Finding>> findings = new ArrayList<>();

    ReplayJob(Engine engine, Pipeline pipeline, Listener listener) {
        this.environment = engine.environment(FlinkSettings.batch(engine.configuration(), pipeline));
        this.listener = listener;
    }

    StreamExecutionEnvironment environment() {
        return environment;
    }

    /** Adds a table, and returns its keys' state, which is empty unless it is asked for. */
    DataStream<StatePiece> add(Work work, ReplayOperator.State state) {
        int shares = environment.getParallelism();
        SingleOutputStreamOperator<Item> items = environment
                .fromSequence(0, shares - 1)
                .transform("read " + work.table(), Item.TYPE, new FeedOperator(work, shares));
        SingleOutputStreamOperator<Finding> replayed = items.keyBy(Item::key, KeySerializer.TYPE)
                .transform("replay " + work.table(), Finding.TYPE, new ReplayOperator(work, state));
        findings.add(replayed.union(items.getSideOutput(FeedOperator.FINDINGS)));
        results.put(work.table(), new Result());
        return replayed.getSideOutput(ReplayOperator.STATE);
    }

    /** Runs the job, and returns each table's result. A dry run's rows go to {@code planned}. */
    Map<String, Result> run(String name, Consumer<Upsert> planned) {
        DataStream<Finding> all = findings.stream().reduce((a, b) -> a.union(b)).orElseThrow();
        ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
        CloseableIterator<Finding> collected = all.collectAsync();
        try {
            JobClient job = environment.executeAsync("annals " + name);
            Future<?> ticking = timer.scheduleAtFixedRate(() -> tick(name, job.getJobID()), 1, 1, TimeUnit.SECONDS);
            collected.forEachRemaining(
                    finding -> requireNonNull(results.get(finding.table())).add(finding, planned));
            job.getJobExecutionResult().get();
            ticking.cancel(false);
            LiveMetrics.forget(job.getJobID());
            return results;
        } catch (Exception e) {
            IOUtils.closeQuietly(collected);
            throw Failures.unchecked(e);
        } finally {
            timer.shutdownNow();
        }
    }

    private void tick(String name, JobID job) {
        long read = LiveMetrics.sum(job, Measure.CHANGES.label());
        listener.progress(name + ": " + (read == 0 ? "working" : String.format(Locale.ROOT, "%,d records read", read)));
    }
}
