package io.annals.job.run;

import io.annals.connectors.kafka.Broker;
import io.annals.connectors.kafka.TopicSource;
import io.annals.connectors.kafka.Topics;
import io.annals.core.problem.UserException;
import io.annals.job.action.ActionContext;
import io.annals.job.action.CommandSession;
import io.annals.job.action.StartPoint;
import io.annals.job.completeness.Horizons;
import io.annals.job.completeness.ProgressSampler;
import io.annals.job.completeness.WatchedTopics;
import io.annals.job.discovery.GroupPolicy;
import io.annals.job.discovery.TableFinder;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.stream.protocol.TableGroupSpec;
import io.annals.job.stream.read.KafkaChanges;
import io.annals.store.HistoryStore;
import io.annals.store.StoreSnapshot;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.JobIdentity;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.Writers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Plans a job's table groups, and refuses here what the job would refuse later, where that can be told. It leaves to the job what
 * would only park a table.
 *
 * @param from "earliest", a time, or null
 * @param restores whether the job may start from a savepoint
 */
record RunPlanner(
        ActionContext context, String jobId, @Nullable String from, boolean restores) {
    List<TableGroupSpec> plan(List<TableGroup> groups, TopicSource.AtEnd atEnd, WatchedTopics watched) {
        boolean samples = atEnd != TopicSource.AtEnd.READ_ON
                && groups.stream().map(TableGroup::table).anyMatch(WatchedTopics::isWatched);
        Horizons horizons = samples ? ProgressSampler.once(watched) : null;
        try (Broker broker = new Broker(context.pipeline().kafka())) {
            return groups.stream()
                    .map(group -> plan(group, broker, atEnd, watched, horizons))
                    .toList();
        }
    }

    private TableGroupSpec plan(
            TableGroup group,
            Broker broker,
            TopicSource.AtEnd atEnd,
            WatchedTopics watched,
            @Nullable Horizons horizons) {
        if (from != null) {
            applyFrom(group, broker, from);
        }
        GroupPolicy policy = GroupPolicy.of(group);
        JobIdentity job = new JobIdentity(jobId, HeartbeatRecord.Role.JOB, context.takeover());
        Map<String, JobIdentity> planned = new HashMap<>();
        List<Consumer<Topics>> checks = new ArrayList<>();
        // The tables are read first, so that no writer can have got past the topics' ends.
        for (String name : policy.claimable()) {
            try (StoreSnapshot found = tryToFind(group.locate(name), policy)) {
                if (found != null) {
                    planned.put(name, job.after(found.writers(context.process())));
                    if (policy.owns(found.topicIds().keySet())) {
                        checkNoOtherJob(found);
                        found.notices().forEach(context::say);
                    }
                    // A savepoint may have a commit that moves the offsets on.
                    checks.add(topics -> topics.checkResumable(
                            found.topicIds(), restores ? found.offsets().max(topics.start()) : found.offsets()));
                }
            }
        }
        Topics topics = policy.describe(broker);
        if (!policy.parksTables()) {
            checks.forEach(check -> check.accept(topics));
        }
        topics.compactionWarnings().forEach(context::say);
        if (topics.ids().isEmpty()) {
            context.say("Warning: no topic matches " + group.table().topics().get(0) + " so far.");
        }
        KafkaChanges source = new KafkaChanges(
                group,
                topics,
                atEnd,
                watched,
                horizons == null ? null : horizons.only(topics.ids().keySet()));
        return new TableGroupSpec(group, job, planned, source, group::locate);
    }

    /** Gives null for a table that does not exist, or that the job would park because it cannot follow the pipeline file. */
    static @Nullable StoreSnapshot tryToFind(HistoryStore store, GroupPolicy policy) {
        try {
            return store.find();
        } catch (UserException e) {
            policy.isolate(e);
            return null;
        }
    }

    private void applyFrom(TableGroup group, Broker broker, String start) {
        Topics topics = GroupPolicy.of(group).describe(broker);
        for (TableFinder.Found table :
                new TableFinder(group, broker).search(topics).found()) {
            try (StoreSnapshot found = table.store().find()) {
                checkNoOtherJob(found);
            }
            if (topics.ids().keySet().containsAll(table.topics())) {
                StartPoint point = StartPoint.of(
                        group.table().named(table.name(), table.topics()), topics.only(table.topics()), start);
                try (CommandSession session = CommandSession.begin(context, "--from", table.store()::openOrCreate)) {
                    point.apply(session.writer(), context.listener());
                }
            }
        }
    }

    /** Application mode is not checked, since the running job that it would find there may be this very one. */
    private void checkNoOtherJob(@Nullable StoreSnapshot tables) {
        if (tables != null
                && context.engine().mode() != Engine.Mode.APPLICATION
                && context.takeover() == TakeoverPolicy.RESPECT) {
            Writers writers = tables.writers(context.process());
            HeartbeatRecord job = writers.job().orElse(null);
            if (job != null && job.state() != HeartbeatRecord.State.INTERRUPTED) {
                throw writers.refusal(job, "add --take-over");
            }
        }
    }
}
