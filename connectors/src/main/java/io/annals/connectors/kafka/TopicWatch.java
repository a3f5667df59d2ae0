package io.annals.connectors.kafka;

import io.annals.connectors.UserException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/**
 * Asks the broker every few seconds whether a table's topics are still those that the job was planned for, and which partitions they have. A consumer
 * cannot tell: once a topic that was created again has grown past its offset, it reads on from there.
 *
 * <p>Records may be committed between the topic's creation and the next look. That loses none, since the journal
 * keeps the old id, so no run goes on until {@code --from} has said where.
 */
final class TopicWatch implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofSeconds(5);

    /** The enumerator's word to the readers: since when the broker has not answered, or 0 if it does. */
    record Silence(long sinceMillis) implements SourceEvent {}

    private final KafkaSettings kafka;
    private final Map<String, String> ids;
    private final SplitEnumeratorContext<?> context;
    private final Consumer<Set<TopicPartition>> partitions;
    private final Consumer<SourceEvent> readers;
    private @Nullable Admin admin;
    private boolean closed;
    private long answeredAt = System.currentTimeMillis();
    private boolean silent;

    TopicWatch(
            KafkaSettings kafka,
            Map<String, String> ids,
            SplitEnumeratorContext<?> context,
            Consumer<Set<TopicPartition>> partitions,
            Consumer<SourceEvent> readers) {
        this.partitions = partitions;
        this.readers = readers;
        this.kafka = kafka;
        this.ids = ids;
        this.context = context;
    }

    void start() {
        long wanted = kafka.discoveryMillis();
        context.callAsync(
                this::look, this::report, 0, wanted > 0 ? Math.min(wanted, INTERVAL.toMillis()) : INTERVAL.toMillis());
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (admin != null) {
            admin.close(Duration.ZERO);
        }
    }

    /** Returns the partitions, if the broker answered. */
    private Optional<Set<TopicPartition>> look() throws InterruptedException {
        Set<TopicPartition> found = new HashSet<>();
        Map<String, KafkaFuture<TopicDescription>> answers;
        try {
            answers = describe();
        } catch (UserException e) {
            return Optional.empty(); // The broker's name may not resolve while it is down.
        }
        for (Map.Entry<String, KafkaFuture<TopicDescription>> topic : answers.entrySet()) {
            try {
                TopicDescription now = topic.getValue().get();
                Topics.checkSame(ids, now.name(), now.topicId().toString());
                now.partitions().forEach(each -> found.add(new TopicPartition(now.name(), each.partition())));
            } catch (ExecutionException e) {
                if (e.getCause() instanceof UnknownTopicOrPartitionException) {
                    throw new UserException(
                            "The topic " + topic.getKey() + " has been deleted. Remove it from 'topic', or"
                                    + " create it again and run with --from earliest.");
                }
                return Optional.empty();
            }
        }
        return Optional.of(found);
    }

    private synchronized Map<String, KafkaFuture<TopicDescription>> describe() {
        if (closed) {
            return Map.of();
        } else if (admin == null) {
            admin = Topics.admin(kafka, INTERVAL);
        }
        return admin.describeTopics(ids.keySet()).topicNameValues();
    }

    private void report(Optional<Set<TopicPartition>> answer, @Nullable Throwable failure) {
        if (failure != null) {
            ExceptionUtils.rethrow(failure);
        }
        boolean wasSilent = silent;
        silent = answer.isEmpty();
        answer.ifPresent(partitions);
        answeredAt = silent ? answeredAt : System.currentTimeMillis();
        if (silent || wasSilent) {
            readers.accept(new Silence(silent ? answeredAt : 0));
        }
    }
}
