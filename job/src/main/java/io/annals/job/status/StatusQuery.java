package io.annals.job.status;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.kafka.Broker;
import io.annals.connectors.kafka.Topics;
import io.annals.core.Clock;
import io.annals.core.journal.Offsets;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.RetryableException;
import io.annals.core.problem.UserException;
import io.annals.core.row.Micros;
import io.annals.job.discovery.Drift;
import io.annals.job.discovery.GroupPolicy;
import io.annals.job.discovery.TableFinder;
import io.annals.job.engine.Failures;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.query.OpenRejects;
import io.annals.job.status.TableStatus.State;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableSummary;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.store.heartbeat.Writers;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/** Finds the status of each of a pipeline's tables. It waits for a Kafka that does not answer only once. */
public final class StatusQuery implements AutoCloseable {
    private final Pipeline pipeline;
    private final Broker broker;
    private @Nullable RetryableException kafkaFailure;

    public StatusQuery(Pipeline pipeline) {
        this.pipeline = pipeline;
        broker = new Broker(pipeline.kafka());
    }

    public void read(Consumer<TableStatus> out) {
        pipeline.entries().forEach(entry -> read(entry, out));
    }

    @Override
    public void close() {
        broker.close();
    }

    private void read(TableGroup entry, Consumer<TableStatus> out) {

        Map<String, Supplier<TableStatus>> tables = new TreeMap<>();
        GroupPolicy.of(entry)
                .known()
                .forEach(table -> tables.put(table.name(), () -> status(entry, table.name(), table.topics())));
        try {
            long askedAt = Clock.SYSTEM.micros();
            TableFinder.Result now = askKafka(() -> new TableFinder(entry, broker).search(null));
            now.found()
                    .forEach(table ->
                            tables.putIfAbsent(table.name(), () -> status(entry, table.name(), table.topics())));
            now.waiting()
                    .forEach(name -> tables.putIfAbsent(
                            name, () -> absent(name, State.ABSENT, new Lag(0, askedAt, askedAt), null)));
            now.problems()
                    .forEach((name, problem) ->
                            tables.putIfAbsent(name, () -> absent(name, State.PARKED, null, problem)));
        } catch (UserException e) {
            if (tables.isEmpty()) {
                out.accept(absent(entry.table().name(), State.ABSENT, null, e.getMessage()));
            }
        }
        tables.values().forEach(table -> out.accept(table.get()));
    }

    private TableStatus status(TableGroup entry, String name, List<String> topics) {
        StoreSnapshot found;
        try {
            found = entry.locate(name).find();
        } catch (UserException e) {
            GroupPolicy.of(entry).isolate(e);
            return absent(name, State.PARKED, null, e.getMessage());
        }
        try (found) {
            return found == null ? ofAbsent(name, topics) : ofExisting(entry, found, topics);
        }
    }

    private TableStatus ofAbsent(String name, List<String> topics) {
        if (topics.isEmpty()) {
            return new TableStatus(name, State.ABSENT, false, null, null, List.of(), null);
        }
        try {
            long askedAt = Clock.SYSTEM.micros();
            return absent(
                    name,
                    State.ABSENT,
                    askKafka(() -> Lag.of(broker.describe(topics), Offsets.NONE, askedAt, 0)),
                    null);
        } catch (UserException e) {
            return absent(name, State.ABSENT, null, e.getMessage());
        }
    }

    private TableStatus ofExisting(TableGroup entry, StoreSnapshot tables, List<String> names) {
        Writers writers = tables.writers(WriterProcess.LOCAL);
        Optional<HeartbeatRecord> job = writers.job();
        Optional<HeartbeatRecord> writer = writers.current().or(() -> job);
        String problem = job.map(HeartbeatRecord::parked).orElse(null);
        State state =
                problem != null ? State.PARKED : writer.map(StatusQuery::state).orElse(State.STOPPED);
        long lastCommit = lastCommit(tables.journal());
        Lag lag = null;
        List<String> drift = List.of();
        try {
            if (tables.history().isEmpty() || tables.wasRolledBack()) {
                throw new UserException(
                        tables.name() + " is missing, or was rolled back. 'annals rebuild PIPELINE' repairs it.");
            } else if (!names.isEmpty()) {
                long askedAt = Clock.SYSTEM.micros();
                Topics topics = askKafka(() -> broker.describe(names, Topics::deleted));
                topics.checkResumable(tables.topicIds(), tables.offsets());
                lag = askKafka(
                        () -> Lag.of(topics, tables.offsets(), askedAt, lastCommit == Micros.NONE ? 0 : lastCommit));
                lag = tables.isHistoryBehind() ? lag.lacking(lastCommit) : lag;
                drift = askKafka(() -> drift(entry, tables, topics));
            }
        } catch (AnnalsException e) {
            problem = requireNonNullElse(problem, e.getMessage());
            // Under a pattern, a job parks a table that it cannot go on with, and may never have become its writer.
            state = GroupPolicy.of(entry).parksTables() && !Failures.isRetryable(e) ? State.PARKED : state;
        }
        return new TableStatus(
                tables.name(),
                state,
                !names.isEmpty(),
                stored(tables, writer.orElse(null), lastCommit),
                lag,
                drift,
                problem);
    }

    private static TableStatus.Stored stored(StoreSnapshot tables, @Nullable HeartbeatRecord writer, long lastCommit) {
        AtomicLong rejects = new AtomicLong();
        new OpenRejects(tables).read(reject -> rejects.incrementAndGet());
        return new TableStatus.Stored(
                writer,
                lastCommit,
                rejects.get(),
                tables.history().map(TableSummary::size).orElse(TableSummary.Size.NONE),
                tables.journal().size());
    }

    private static List<String> drift(TableGroup entry, StoreSnapshot tables, Topics topics) {
        Drift drift = new Drift(entry);
        drift.watch(
                new TableFinder.Found(
                        entry.locate(tables.name()), List.copyOf(topics.ids().keySet())),
                tables.tableSchema());
        drift.sample(topics);
        return drift.messages();
    }

    private static State state(HeartbeatRecord writer) {
        return writer.role() == HeartbeatRecord.Role.COMMAND || writer.state() == HeartbeatRecord.State.YIELDED
                ? State.PAUSED
                : State.RUNNING;
    }

    /** A journal of format 1 has only its snapshots to go by. */
    private static long lastCommit(TableSummary journal) {
        long millis = PropertyUtil.propertyAsLong(
                journal.properties(), StoredProperties.COMMITTED_AT, journal.snapshotMillis());
        return millis < 0 ? Micros.NONE : TimeUnit.MILLISECONDS.toMicros(millis);
    }

    private static TableStatus absent(String name, State state, @Nullable Lag lag, @Nullable String problem) {
        return new TableStatus(name, state, true, null, lag, List.of(), problem);
    }

    private <T> T askKafka(Supplier<T> question) {
        if (kafkaFailure != null) {
            throw kafkaFailure;
        }
        try {
            return question.get();
        } catch (RetryableException e) {
            kafkaFailure = e;
            throw e;
        }
    }
}
