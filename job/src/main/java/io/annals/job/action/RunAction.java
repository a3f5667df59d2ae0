package io.annals.job.action;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.UsageException;
import io.annals.connectors.WireType;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.Target;
import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.commit.CommitSink;
import io.annals.connectors.iceberg.maintenance.Maintenance;
import io.annals.connectors.kafka.RecordDecoder;
import io.annals.connectors.kafka.TopicSource;
import io.annals.connectors.kafka.Topics;
import io.annals.core.UserException;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Offsets;
import io.annals.job.batch.ControlEntries;
import io.annals.job.embedded.LocalState;
import io.annals.job.embedded.RunWatch;
import io.annals.job.engine.Engine;
import io.annals.job.engine.Failures;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.stream.Savepoints;
import io.annals.job.stream.StreamGraphs;
import io.annals.job.stream.TimelineOperator;
import io.annals.job.stream.Uids;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.RecoveryClaimMode;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts the job that keeps tables from Kafka: from the state that it is given, that it has kept, or that it builds. */
public final class RunAction {
    private static final Logger LOG = LoggerFactory.getLogger(RunAction.class);

    /** What is asked for. {@code from} is "earliest" or a time. */
    public record Request(boolean untilCaughtUp, @Nullable String from, TakeoverPolicy takeover) {}

    /** One table on its way to being read. */
    private static final class Feed {
        final TableSpec spec;
        final Topics topics;
        final WriterSession claim;

        @Nullable
        CommitPosition restored;

        Feed(TableSpec spec, Topics topics, WriterSession claim) {
            this.spec = spec;
            this.topics = topics;
            this.claim = claim;
        }

        Map<TopicPartition, Long> offsets() {
            return (restored == null ? claim.tables().offsets() : restored.offsets()).byPartition();
        }
    }

    private final Engine engine;
    private final Pipeline pipeline;
    private final ProgressListener listener;
    private final Request request;
    private final Configuration configuration;
    private final List<Feed> feeds = new ArrayList<>();

    public RunAction(Engine engine, Pipeline pipeline, ProgressListener listener, Request request) {
        this.engine = engine;
        this.pipeline = pipeline.with(table -> !table.topics().isEmpty());
        this.listener = listener;
        this.request = request;
        this.configuration = FlinkSettings.streaming(engine.configuration(), pipeline);
    }

    /**
     * When the commit that goes with a stop fails, Flink neither restarts the job nor says why. The savepoint has the
     * commit, so starting from it either lands the commit or brings the reason out.
     */
    public void run() {
        try {
            start();
        } catch (IllegalStateException e) {
            boolean stopFailed = ExceptionUtils.findThrowableWithMessage(e, "failed during stopping")
                    .isPresent();
            if (!stopFailed || pipeline.flink().containsKey(StateRecoveryOptions.SAVEPOINT_PATH.key())) {
                throw e;
            }
            new RunAction(engine, pipeline, listener, new Request(request.untilCaughtUp, null, TakeoverPolicy.YIELD))
                    .start();
        }
    }

    private void start() {
        String savepoint = configuration.get(StateRecoveryOptions.SAVEPOINT_PATH);
        checkRequest(savepoint);
        Map<String, Topics> topics = new HashMap<>();
        pipeline.tables().forEach(table -> topics.put(table.name(), Topics.describe(pipeline.kafka(), table.topics())));
        topics.values().stream()
                .flatMap(each -> each.compactionWarnings().stream())
                .distinct()
                .forEach(listener::say);
        try (LocalState local = engine.mode() == Engine.Mode.EMBEDDED ? new LocalState(pipeline) : null) {
            for (TableSpec table : pipeline.tables()) {
                feeds.add(new Feed(
                        table, requireNonNull(topics.get(table.name())), WriterSession.openOrCreate(pipeline, table)));
            }
            if (engine.mode() != Engine.Mode.APPLICATION) {
                feeds.forEach(feed -> request.takeover.check(feed.claim.tables()));
            }
            if (savepoint != null || engine.mode() == Engine.Mode.APPLICATION) {
                restore(savepoint);
            } else if (local == null || !resume(local)) {
                startAnew(local);
            }
            if (local != null && !pipeline.flink().containsKey(CheckpointingOptions.CHECKPOINTS_DIRECTORY.key())) {
                configuration.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, local.uri("checkpoints"));
            }
            execute(local, local != null && savepoint == null ? "/" + UUID.randomUUID() : "");
        } finally {
            feeds.forEach(feed -> feed.claim.close());
        }
    }

    private void checkRequest(@Nullable String savepoint) {
        if (pipeline.tables().isEmpty()) {
            throw new UsageException("No table here has a 'topic' to read. Add one, or use 'annals load' for files.");
        }
        if (request.from != null && (savepoint != null || engine.mode() == Engine.Mode.APPLICATION)) {
            throw new UsageException(
                    "A job that restores state goes on from that state's offsets. To start elsewhere, run"
                            + " 'rebuild PIPELINE --savepoint DIR --from " + request.from
                            + "' and start the job from DIR.");
        }
        if (request.untilCaughtUp && savepoint != null) {
            throw new UsageException(
                    "--until-caught-up does not go with a savepoint, whose readers have no end. Leave one out.");
        }
        if (request.from != null && !request.from.equals("earliest")) {
            pipeline.tables().forEach(table -> table.time("--from", requireNonNull(request.from)));
        }
        if (engine.mode() != Engine.Mode.EMBEDDED
                && !configuration.contains(CheckpointingOptions.CHECKPOINTS_DIRECTORY)) {
            throw new UsageException(
                    "On a cluster, set execution.checkpointing.dir to a folder that all its machines can reach.");
        }
    }

    /**
     * Leaves the epoch alone. In application mode this runs again after each failover, and Flink then restores a
     * checkpoint that is newer than the savepoint, so only the job itself can judge its state.
     */
    private void restore(@Nullable String savepoint) {
        for (Feed feed : feeds) {
            if (feed.claim.tables().isRetracked()) {
                throw CommitPosition.retracked(feed.spec.name());
            }
            if (!feed.spec.topics().containsAll(feed.claim.tables().topicsInState())) {
                throw CommitPosition.topicRemoved(feed.spec.name());
            }
            if (savepoint != null && engine.mode() != Engine.Mode.APPLICATION) {
                try {
                    UserException validate = adopt(feed, savepoint);
                    if (validate != null) {
                        throw validate;
                    }
                } catch (IOException e) {
                    throw new UserException(
                            "The savepoint " + savepoint + " cannot be read: " + UserException.reason(e));
                }
            }
        }
        goOn();
    }

    private boolean resume(LocalState local) {
        boolean wanted = request.from == null && request.takeover == TakeoverPolicy.YIELD;
        String checkpoint = wanted ? local.newest(this::fits) : null;
        local.dropEarlier(checkpoint);
        if (checkpoint == null) {
            feeds.forEach(feed -> feed.restored = null);
            return false;
        }
        goOn();
        configuration.set(StateRecoveryOptions.SAVEPOINT_PATH, checkpoint);
        listener.say("Going on from the last checkpoint.");
        return true;
    }

    private boolean fits(String checkpoint) {
        try {
            for (Feed feed : feeds) {
                if (feed.claim.tables().isRetracked() || adopt(feed, checkpoint) != null) {
                    return false;
                }
            }
            return feeds.stream().anyMatch(feed -> feed.restored != null);
        } catch (IOException | RuntimeException e) {
            LOG.warn("Passing over the checkpoint {}, which cannot be read", checkpoint, e);
            return false;
        }
    }

    /** Notes what a savepoint knows of a table, and returns why the table cannot go on from it, or null. */
    private static @Nullable UserException adopt(Feed feed, String savepoint) throws IOException {
        HistoryTables tables = feed.claim.tables();
        CommitPosition lineage = Savepoints.lineage(savepoint, feed.spec.name());
        feed.restored = lineage;
        return lineage != null
                ? lineage.validate(tables)
                : tables.isEmpty() ? null : CommitPosition.missing(tables.name());
    }

    private void goOn() {
        feeds.forEach(feed -> feed.topics.checkResumable(feed.claim.tables().topicIds(), feed.offsets()));
        for (Feed feed : feeds) {
            feed.claim.tables().notices().forEach(listener::say);
            feed.claim.tables().applyEdits();
        }
    }

    private void startAnew(@Nullable LocalState local) {
        String from = request.from;
        if (from == null) {
            // The ends are read again, since a writer that is being replaced may have got past the earlier ones.
            feeds.forEach(feed -> Topics.describe(pipeline.kafka(), feed.spec.topics())
                    .checkResumable(feed.claim.tables().topicIds(), feed.offsets()));
        }
        for (Feed feed : feeds) {
            feed.claim.take(request.takeover, listener);
            if (from != null) {
                StartPoint.of(feed.spec, feed.topics, from).apply(feed.claim.tables(), listener);
                continue;
            }
            // Noting where unread partitions start lets a later run tell if records have left them meanwhile.
            Map<TopicPartition, Long> next = new HashMap<>(feed.topics.earliest());
            next.putAll(feed.offsets());
            feed.claim.tables().recordStart(feed.topics.ids(), Offsets.of(next));
        }
        List<HistoryTables> used = feeds.stream()
                .map(feed -> feed.claim.tables())
                .filter(tables -> !tables.isEmpty() || tables.isRetracked())
                .toList();
        if (used.isEmpty()) {
            return;
        }
        String savepoint = local != null
                ? local.uri("start")
                : configuration.get(CheckpointingOptions.CHECKPOINTS_DIRECTORY) + "/annals-start-" + UUID.randomUUID();
        listener.say("Building state from the journal.");
        new RebuildAction(engine, pipeline, listener).reconcile(used, savepoint).forEach((table, counts) -> {
            if (counts.differences() > 0) {
                listener.say(table + ": " + RebuildAction.describe(counts));
            }
        });
        configuration.set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint);
        configuration.set(StateRecoveryOptions.RESTORE_MODE, RecoveryClaimMode.CLAIM);
    }

    /**
     * An embedded run gives its sources new uids, and starts them at the lineage's offsets: restored readers would
     * keep the ends of an earlier {@code --until-caught-up}.
     */
    private void execute(@Nullable LocalState local, String sourceSuffix) {
        StreamExecutionEnvironment environment = engine.environment(configuration);
        for (Feed feed : feeds) {
            HistoryTables tables = feed.claim.tables();
            tables.recordTopics(feed.topics.ids());
            Target target = tables.target();
            ControlEntries control = ControlEntries.read(tables.scanJournal(), tables.tableSchema());
            TableSpec spec = feed.spec;
            RecordDecoder decoder = new RecordDecoder(
                    new RecordDecoder.Settings(spec.options(), pipeline.registry(), spec.onBadRecord()),
                    target,
                    control.erasures());
            TopicSource.Span span = new TopicSource.Span(
                    feed.offsets(),
                    feed.topics.end(),
                    request.untilCaughtUp ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED,
                    local == null ? TopicSource.AtEnd.FINISH : TopicSource.AtEnd.STAY);
            DataStream<JournalEntry> entries = environment
                    .fromSource(
                            new TopicSource(pipeline.kafka(), feed.topics.ids(), decoder, span),
                            WatermarkStrategy.noWatermarks(),
                            "kafka " + spec.name(),
                            WireType.ENTRY)
                    .uid(Uids.of(spec.name()).source() + sourceSuffix);
            StreamGraphs.keep(
                    entries,
                    Uids.of(spec.name()),
                    new TimelineOperator(
                            spec.name(),
                            target.tableSchema(),
                            control.extractTimes(),
                            StreamGraphs.BUFFER_SHARE / feeds.size()),
                    new CommitSink(target, feeds.size(), null));
            feed.claim.stopBeating();
        }
        try {
            JobClient job = environment.executeAsync(configuration
                    .getOptional(PipelineOptions.NAME)
                    .orElse("annals " + pipeline.file().getFileName()));
            if (local != null) {
                new RunWatch(job, listener, environment.getParallelism() * feeds.size())
                        .untilStopped(local, this::checkSameTopics);
                if (request.untilCaughtUp) {
                    feeds.forEach(feed -> Maintenance.catchUp(feed.claim.tables()));
                }
            } else if (request.untilCaughtUp && engine.mode() == Engine.Mode.SESSION) {
                job.getJobExecutionResult().get();
                checkSameTopics();
            }
        } catch (Exception e) {
            throw Failures.unchecked(e);
        }
    }

    /** A short job may end between two of its source's looks. */
    private void checkSameTopics() {
        feeds.forEach(
                feed -> Topics.describe(pipeline.kafka(), feed.spec.topics()).checkSame(feed.topics.ids()));
    }
}
