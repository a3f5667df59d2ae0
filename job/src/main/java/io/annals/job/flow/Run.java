package io.annals.job.flow;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.Misuse;
import io.annals.connectors.Refusal;
import io.annals.connectors.iceberg.CommitSink;
import io.annals.connectors.iceberg.Lineage;
import io.annals.connectors.iceberg.Maintenance;
import io.annals.connectors.iceberg.Offsets;
import io.annals.connectors.iceberg.Tables;
import io.annals.connectors.iceberg.Target;
import io.annals.connectors.kafka.RecordDecoder;
import io.annals.connectors.kafka.TopicSource;
import io.annals.connectors.kafka.Topics;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.WireType;
import io.annals.job.operator.TimelineOperator;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.replay.Ledger;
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
public final class Run {
    private static final Logger LOG = LoggerFactory.getLogger(Run.class);

    /** What is asked for. {@code from} is "earliest" or a time. */
    public record Request(boolean untilCaughtUp, @Nullable String from, Courtesy courtesy) {}

    /** One table on its way to being read. */
    private static final class Feed {
        final TableSpec spec;
        final Topics topics;
        final Claim claim;

        @Nullable
        Lineage restored;

        Feed(TableSpec spec, Topics topics, Claim claim) {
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
    private final Listener listener;
    private final Request request;
    private final Configuration configuration;
    private final List<Feed> feeds = new ArrayList<>();

    public Run(Engine engine, Pipeline pipeline, Listener listener, Request request) {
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
            new Run(engine, pipeline, listener, new Request(request.untilCaughtUp, null, Courtesy.YIELD)).start();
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
                feeds.add(
                        new Feed(table, requireNonNull(topics.get(table.name())), Claim.openOrCreate(pipeline, table)));
            }
            if (engine.mode() != Engine.Mode.APPLICATION) {
                feeds.forEach(feed -> request.courtesy.check(feed.claim.tables()));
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
            throw new Misuse("No table here has a 'topic' to read. Add one, or use 'annals load' for files.");
        }
        if (request.from != null && (savepoint != null || engine.mode() == Engine.Mode.APPLICATION)) {
            throw new Misuse("A job that restores state goes on from that state's offsets. To start elsewhere, run"
                    + " 'rebuild PIPELINE --savepoint DIR --from " + request.from + "' and start the job from DIR.");
        }
        if (request.untilCaughtUp && savepoint != null) {
            throw new Misuse(
                    "--until-caught-up does not go with a savepoint, whose readers have no end. Leave one out.");
        }
        if (request.from != null && !request.from.equals("earliest")) {
            pipeline.tables().forEach(table -> table.time("--from", requireNonNull(request.from)));
        }
        if (engine.mode() != Engine.Mode.EMBEDDED
                && !configuration.contains(CheckpointingOptions.CHECKPOINTS_DIRECTORY)) {
            throw new Misuse(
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
                throw Lineage.retracked(feed.spec.name());
            }
            if (!feed.spec.topics().containsAll(feed.claim.tables().topicsInState())) {
                throw Lineage.topicRemoved(feed.spec.name());
            }
            if (savepoint != null && engine.mode() != Engine.Mode.APPLICATION) {
                try {
                    Refusal objection = adopt(feed, savepoint);
                    if (objection != null) {
                        throw objection;
                    }
                } catch (IOException e) {
                    throw new Refusal("The savepoint " + savepoint + " cannot be read: " + Refusal.reason(e));
                }
            }
        }
        goOn();
    }

    private boolean resume(LocalState local) {
        boolean wanted = request.from == null && request.courtesy == Courtesy.YIELD;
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
    private static @Nullable Refusal adopt(Feed feed, String savepoint) throws IOException {
        Tables tables = feed.claim.tables();
        Lineage lineage = Savepoints.lineage(savepoint, feed.spec.name());
        feed.restored = lineage;
        return lineage != null ? lineage.objection(tables) : tables.isEmpty() ? null : Lineage.missing(tables.name());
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
            feed.claim.take(request.courtesy, listener);
            if (from != null) {
                StartPoint.of(feed.spec, feed.topics, from).apply(feed.claim.tables(), listener);
                continue;
            }
            // Noting where unread partitions start lets a later run tell if records have left them meanwhile.
            Map<TopicPartition, Long> next = new HashMap<>(feed.topics.earliest());
            next.putAll(feed.offsets());
            feed.claim.tables().recordStart(feed.topics.ids(), Offsets.of(next));
        }
        List<Tables> used = feeds.stream()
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
        new Rebuild(engine, pipeline, listener).reconcile(used, savepoint).forEach((table, tally) -> {
            if (tally.differences() > 0) {
                listener.say(table + ": " + Rebuild.describe(tally));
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
            Tables tables = feed.claim.tables();
            tables.recordTopics(feed.topics.ids());
            Target target = tables.target();
            Ledger ledger = Ledger.read(tables.scanJournal(), tables.layout());
            TableSpec spec = feed.spec;
            RecordDecoder decoder = new RecordDecoder(
                    new RecordDecoder.Settings(spec.reading(), pipeline.registry(), spec.onBadRecord()),
                    target,
                    ledger.erasures());
            TopicSource.Span span = new TopicSource.Span(
                    feed.offsets(),
                    feed.topics.end(),
                    request.untilCaughtUp ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED,
                    local == null ? TopicSource.AtEnd.FINISH : TopicSource.AtEnd.STAY);
            DataStream<Entry> entries = environment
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
                            target.layout(),
                            ledger.extractTimes(),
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
