package io.annals.job.batch;

import io.annals.connectors.files.FileKind;
import io.annals.core.bytes.Sorter;
import io.annals.core.replay.ReplayInput;
import io.annals.core.timeline.Edit;
import io.annals.job.embedded.LiveMetrics;
import io.annals.job.engine.Engine;
import io.annals.job.engine.Failures;
import io.annals.job.operator.KeySerializer;
import io.annals.job.operator.TableKey;
import io.annals.job.operator.WireType;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.Pipeline;
import io.annals.store.data.KeyGroups;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.IOUtils;

/** Runs the replay behind load, retract and rebuild: here if it is small, and otherwise as a batch job. Its caller commits. */
public record ReplayRunner(Engine engine, Pipeline pipeline, Consumer<String> progress) {
    /** Starting Flink takes about as long as replaying this many rows. */
    private static final ConfigOption<Long> MAX_IN_PROCESS_ROWS =
            ConfigOptions.key("annals.max-in-process-rows").longType().defaultValue(500_000L);

    /** A dry run's edits go to the consumer, in no order. */
    public ReplayResult run(String command, ReplaySpec spec, Consumer<Edit> edits) {
        ReplayResult result = new ReplayResult();
        Consumer<ReplayResult> out = piece -> {
            piece.edits().forEach(edits);
            result.add(piece);
        };
        // The rows of a read of a database are in a file on this machine, which a cluster's tasks cannot open.
        boolean spooled = spec.parts().stream().anyMatch(part -> part.file().format() == FileKind.Format.DATABASE);
        if (spec.rows() < Configuration.fromMap(pipeline.flink()).get(MAX_IN_PROCESS_ROWS)
                || (spooled && engine.mode() != Engine.Mode.EMBEDDED)) {
            AtomicLong steps = new AtomicLong();
            ReplayProgress shown = new ReplayProgress(command, spec.rows(), steps::get, progress);
            try (shown;
                    ReplayTask task = new ReplayTask(
                            spec, KeyGroups.ALL, Sorter.Budget.ofHeap(0.25), out, steps::incrementAndGet)) {
                Consumer<ReplayInput> add = input -> {
                    steps.incrementAndGet();
                    synchronized (task) {
                        task.add(input);
                    }
                };
                // Finding a few keys' rows in large tables takes longer than replaying them.
                int shares = spec.parts().isEmpty() ? Runtime.getRuntime().availableProcessors() : 1;
                IntStream.range(0, shares)
                        .parallel()
                        .mapToObj(share -> new ReplayReader(spec, add).read(share, shares))
                        .toList()
                        .forEach(out);
                task.finish();
            }
        } else {
            runJob(command, spec, out);
        }
        return result;
    }

    private void runJob(String command, ReplaySpec spec, Consumer<ReplayResult> out) {
        StreamExecutionEnvironment environment =
                engine.environment(FlinkSettings.batch(engine.configuration(), pipeline));
        int shares = environment.getParallelism();
        WireType<ReplayInput> type = new WireType<>(ReplayInput.class, ReplayInput.ENCODING);
        SingleOutputStreamOperator<ReplayInput> inputs = environment
                .fromSequence(0, shares - 1)
                .transform("read " + spec.table(), type, new ReadOperator(spec, shares));
        CloseableIterator<ReplayResult> pieces = inputs.keyBy(input -> TableKey.of(input.key()), KeySerializer.TYPE)
                .transform("replay " + spec.table(), ReadOperator.RESULTS.getTypeInfo(), new ReplayOperator(spec))
                .union(inputs.getSideOutput(ReadOperator.RESULTS))
                .collectAsync();
        try {
            JobClient job = environment.executeAsync("annals " + command);
            ReplayProgress shown = new ReplayProgress(
                    command, spec.rows(), () -> LiveMetrics.sum(job.getJobID(), LiveMetrics.REPLAY_STEPS), progress);
            try (shown) {
                pieces.forEachRemaining(out);
                job.getJobExecutionResult().get();
            }
            LiveMetrics.forget(job.getJobID());
        } catch (Exception e) {
            IOUtils.closeQuietly(pieces);
            throw Failures.unchecked(e);
        }
    }
}
