package io.annals.job.action;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.UsageException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.connectors.iceberg.catalog.TableLocator;
import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.Heartbeat;
import io.annals.connectors.iceberg.commit.JobIdentity;
import io.annals.connectors.iceberg.commit.TakeoverPolicy;
import io.annals.connectors.iceberg.commit.Writers;
import io.annals.connectors.kafka.TopicSource;
import io.annals.connectors.kafka.Topics;
import io.annals.job.embedded.LocalState;
import io.annals.job.embedded.RunWatch;
import io.annals.job.engine.Engine;
import io.annals.job.engine.Failures;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.stream.StreamGraphs;
import io.annals.job.stream.StreamSpec;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Submits the job that keeps tables from Kafka. The job claims its tables and builds its state by itself, so this changes
 * nothing but for {@code --from}. In application mode it may run again after any failover.
 */
public final class RunAction {
    /** What is asked for. {@code from} is "earliest" or a time. */
    public record Request(boolean untilCaughtUp, @Nullable String from) {}

    private final ActionContext context;
    private final Pipeline pipeline;
    private final Engine.Mode mode;
    private final Request request;
    private final Configuration configuration;
    private final String jobId = UUID.randomUUID().toString();

    public RunAction(ActionContext context, Request request) {
        this.context = context;
        this.pipeline = context.pipeline().with(table -> !table.topics().isEmpty());
        this.mode = context.engine().mode();
        this.request = request;
        this.configuration = FlinkSettings.streaming(context.engine().configuration(), pipeline);
    }

    /**
     * When the commit that goes with a stop fails, Flink neither restarts the job nor says why. The savepoint has the
     * commit, so starting from it either lands the commit or brings the reason out.
     */
    public void run() {
        checkRequest();
        context.engine().prepare();
        try {
            start();
        } catch (IllegalStateException e) {
            if (ExceptionUtils.findThrowableWithMessage(e, "failed during stopping")
                            .isEmpty()
                    || mode != Engine.Mode.EMBEDDED) {
                throw e;
            }
            pipeline.tables().forEach(this::checkNotReplaced);
            ActionContext again =
                    new ActionContext(context.pipeline(), context.engine(), context.listener(), TakeoverPolicy.RESPECT);
            new RunAction(again, new Request(request.untilCaughtUp, null)).start();
        }
    }

    private void start() {
        List<StreamSpec> specs = pipeline.tables().stream().map(this::plan).toList();
        if (mode != Engine.Mode.EMBEDDED) {
            submit(specs, request.untilCaughtUp ? TopicSource.AtEnd.FINISH : TopicSource.AtEnd.READ_ON, job -> {
                if (request.untilCaughtUp && mode == Engine.Mode.SESSION) {
                    job.getJobExecutionResult().get();
                    checkSameTopics(specs);
                }
            });
            return;
        }
        try (LocalState local = new LocalState(pipeline)) {
            if (local.configure(configuration, pipeline)) {
                context.listener().say("Going on from the last checkpoint.");
            }
            int readers = configuration.get(CoreOptions.DEFAULT_PARALLELISM) * specs.size();
            submit(
                    specs,
                    request.untilCaughtUp ? TopicSource.AtEnd.STAY : TopicSource.AtEnd.READ_ON,
                    job -> new RunWatch(job, context.listener(), readers)
                            .untilStopped(local, () -> checkSameTopics(specs)));
        } catch (RuntimeException e) {
            specs.forEach(this::endHeartbeat);
            throw e;
        }
        if (request.untilCaughtUp) {
            specs.forEach(spec -> AmendmentRunner.maintain(spec.table(), context.listener()));
        }
    }

    private void checkRequest() {
        if (pipeline.tables().isEmpty()) {
            throw new UsageException("No table here has a 'topic' to read. Add one, or use 'annals load' for files.");
        }
        if (request.from != null && mode == Engine.Mode.APPLICATION) {
            throw new UsageException(
                    "In application mode this program runs again after each failover, and so would --from. Run"
                            + " 'annals rebuild PIPELINE --from " + request.from
                            + "' once, and start the job without it.");
        }
        if (request.from != null && !request.from.equals("earliest")) {
            pipeline.tables().forEach(table -> table.time("--from", requireNonNull(request.from)));
        }
        if (mode != Engine.Mode.EMBEDDED && !configuration.contains(CheckpointingOptions.CHECKPOINTS_DIRECTORY)) {
            throw new UsageException(
                    "On a cluster, set execution.checkpointing.dir to a folder that all its machines can reach.");
        }
    }

    /** Refuses here what the job would refuse later, where that can be told. */
    private StreamSpec plan(TableSpec table) {
        TableLocator locator = pipeline.locate(table);
        if (request.from != null) {
            StartPoint start = StartPoint.of(table, Topics.describe(pipeline.kafka(), table.topics()), request.from);
            try (HistoryTables found = locator.find()) {
                checkNoOtherJob(found);
            }
            try (CommandSession session = CommandSession.begin(context, "--from", locator::openOrCreate)) {
                start.apply(session.writer(), context.listener());
            }
        }
        // The tables come first, so that no writer can have got past the topics' ends.
        try (HistoryTables found = locator.find()) {
            Topics topics = Topics.describe(pipeline.kafka(), table.topics());
            topics.compactionWarnings().forEach(context.listener()::say);
            checkNoOtherJob(found);
            if (found != null) {
                // A savepoint may have a commit that moves the offsets on.
                boolean restores =
                        configuration.contains(StateRecoveryOptions.SAVEPOINT_PATH) || mode == Engine.Mode.APPLICATION;
                topics.checkResumable(
                        StoredProperties.topicIds(found.journal()),
                        restores ? found.offsets().max(topics.start()) : found.offsets());
                found.evolution().notices().forEach(context.listener()::say);
            }
            return new StreamSpec(
                    locator,
                    JobIdentity.plan(jobId, Beat.Role.JOB, found, context.takeover()),
                    topics,
                    pipeline.tables().size());
        }
    }

    /** In application mode, the job that it would find may be this very one. */
    private void checkNoOtherJob(@Nullable HistoryTables tables) {
        if (tables != null && mode != Engine.Mode.APPLICATION && context.takeover() == TakeoverPolicy.RESPECT) {
            Writers writers = new Writers(tables);
            writers.job().filter(job -> job.state() != Beat.State.INTERRUPTED).ifPresent(job -> {
                throw writers.refusal(job, "add --take-over");
            });
        }
    }

    private void submit(List<StreamSpec> specs, TopicSource.AtEnd atEnd, ThrowingConsumer<JobClient, Exception> watch) {
        StreamExecutionEnvironment environment = context.engine().environment(configuration);
        for (int i = 0; i < specs.size(); i++) {
            StreamGraphs.keepTopics(environment, specs.get(i), pipeline.tables().get(i), pipeline.registry(), atEnd);
        }
        try {
            watch.accept(environment.executeAsync(configuration
                    .getOptional(PipelineOptions.NAME)
                    .orElse("annals " + pipeline.file().getFileName())));
        } catch (Exception e) {
            throw Failures.unchecked(e);
        }
    }

    /** A short job may end between two of its source's looks. */
    private void checkSameTopics(List<StreamSpec> specs) {
        for (StreamSpec spec : specs) {
            Map<String, String> ids = requireNonNull(spec.topics()).ids();
            Topics.describe(pipeline.kafka(), List.copyOf(ids.keySet())).checkSame(ids);
        }
    }

    private void checkNotReplaced(TableSpec table) {
        try (HistoryTables tables = pipeline.locate(table).open()) {
            new JobIdentity(jobId, Beat.Role.JOB, null, 0, TakeoverPolicy.RESPECT).checkNotReplaced(tables);
        }
    }

    /** Its tasks could not know that Flink would not restart them. */
    private void endHeartbeat(StreamSpec spec) {
        try (HistoryTables tables = spec.table().find()) {
            if (tables != null) {
                Heartbeat.end(tables, jobId);
            }
        } catch (RuntimeException e) {
            // It falls silent by itself, and the job's own failure is the one to report.
        }
    }
}
