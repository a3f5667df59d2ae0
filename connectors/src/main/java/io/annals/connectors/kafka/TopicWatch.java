package io.annals.connectors.kafka;

import static java.util.Objects.requireNonNull;

import io.annals.core.UserException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/**
 * Asks the broker every few seconds whether a table's topics are still those that the job was planned for. A consumer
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
    private @Nullable Admin admin;
    private boolean closed;
    private long answeredAt = System.currentTimeMillis();
    private boolean silent;

    TopicWatch(KafkaSettings kafka, Map<String, String> ids, SplitEnumeratorContext<?> context) {
        this.kafka = kafka;
        this.ids = ids;
        this.context = context;
    }

    void start() {
        context.callAsync(this::look, this::report, 0, INTERVAL.toMillis());
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (admin != null) {
            admin.close(Duration.ZERO);
        }
    }

    /** Returns whether the broker answered. */
    private boolean look() throws InterruptedException {
        Map<String, KafkaFuture<TopicDescription>> answers;
        try {
            answers = describe();
        } catch (UserException e) {
            return false; // The broker's name may not resolve while it is down.
        }
        for (Map.Entry<String, KafkaFuture<TopicDescription>> topic : answers.entrySet()) {
            try {
                Topics.checkSame(
                        ids, topic.getKey(), topic.getValue().get().topicId().toString());
            } catch (ExecutionException e) {
                if (e.getCause() instanceof UnknownTopicOrPartitionException) {
                    throw new UserException(
                            "The topic " + topic.getKey() + " has been deleted. Remove it from 'topic', or"
                                    + " create it again and run with --from earliest.");
                }
                return false;
            }
        }
        return true;
    }

    private synchronized Map<String, KafkaFuture<TopicDescription>> describe() {
        if (closed) {
            return Map.of();
        } else if (admin == null) {
            admin = Topics.admin(kafka, INTERVAL);
        }
        return admin.describeTopics(ids.keySet()).topicNameValues();
    }

    private void report(@Nullable Boolean answered, @Nullable Throwable failure) {
        if (failure != null) {
            ExceptionUtils.rethrow(failure);
        }
        boolean wasSilent = silent;
        silent = !requireNonNull(answered);
        answeredAt = silent ? answeredAt : System.currentTimeMillis();
        if (silent || wasSilent) {
            context.registeredReaders()
                    .keySet()
                    .forEach(reader -> context.sendEventToSourceReader(reader, new Silence(silent ? answeredAt : 0)));
        }
    }
}
