package io.annals.job.batch;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.TableMetric;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.job.action.ProgressListener;
import io.annals.job.embedded.LiveMetrics;
import io.annals.job.engine.Engine;
import io.annals.job.engine.Failures;
import io.annals.job.operator.KeySerializer;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.stream.StatePiece;
import io.annals.job.stream.Upsert;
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
public final class ReplayJob {
    /** What the job found for one table. */
    public static final class Result {
        public final ReplayCounts counts = new ReplayCounts();
        public final Map<Integer, BitSet> positions = new HashMap<>();
        public final List<ReplayResult.Read> files = new ArrayList<>();
        public WriteResult written = WriteResult.NOTHING;

        private void add(ReplayResult finding, Consumer<Upsert> planned) {
            if (finding instanceof ReplayResult.Files ready) {
                written = written.and(ready.written());
            } else if (finding instanceof ReplayResult.Counts counts) {
                this.counts.add(counts.counts());
            } else if (finding instanceof ReplayResult.Read read) {
                files.add(read);
            } else if (finding instanceof ReplayResult.Planned rows) {
                rows.upserts().forEach(planned);
            } else if (finding instanceof ReplayResult.Positions some) {
                BitSet all = positions.computeIfAbsent(some.file(), file -> new BitSet());
                some.positions().stream().forEach(position -> all.set(some.offset() + position));
            }
        }
    }

    private final StreamExecutionEnvironment environment;
    private final ProgressListener listener;
    private final Map<String, Result> results = new LinkedHashMap<>();
    private final List<DataStream<ReplayResult>> findings = new ArrayList<>();

    public ReplayJob(Engine engine, Pipeline pipeline, ProgressListener listener) {
        this.environment = engine.environment(FlinkSettings.batch(engine.configuration(), pipeline));
        this.listener = listener;
    }

    public StreamExecutionEnvironment environment() {
        return environment;
    }

    /** Adds a table, and returns its keys' state, which is empty unless it is asked for. */
    public DataStream<StatePiece> add(ReplaySpec work, ReplayOperator.State state) {
        int shares = environment.getParallelism();
        SingleOutputStreamOperator<ReplayInput> items = environment
                .fromSequence(0, shares - 1)
                .transform("read " + work.table(), ReplayInput.TYPE, new FeedOperator(work, shares));
        SingleOutputStreamOperator<ReplayResult> replayed = items.keyBy(ReplayInput::key, KeySerializer.TYPE)
                .transform("replay " + work.table(), ReplayResult.TYPE, new ReplayOperator(work, state));
        findings.add(replayed.union(items.getSideOutput(FeedOperator.FINDINGS)));
        results.put(work.table(), new Result());
        return replayed.getSideOutput(ReplayOperator.STATE);
    }

    /** Runs the job, and returns each table's result. A dry run's rows go to {@code planned}. */
    public Map<String, Result> run(String name, Consumer<Upsert> planned) {
        DataStream<ReplayResult> all =
                findings.stream().reduce((a, b) -> a.union(b)).orElseThrow();
        ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
        CloseableIterator<ReplayResult> collected = all.collectAsync();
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
        long read = LiveMetrics.sum(job, TableMetric.CHANGES.label());
        listener.progress(name + ": " + (read == 0 ? "working" : String.format(Locale.ROOT, "%,d records read", read)));
    }
}
