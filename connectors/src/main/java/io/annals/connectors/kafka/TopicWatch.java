package io.annals.connectors.kafka;

import io.annals.core.Clock;
import io.annals.core.problem.UserException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/**
 * Asks the broker every few seconds whether the topics that are being read are still the same, and which partitions they
 * have. A consumer cannot tell: once a topic that was created again has grown past its offset, it reads on from there.
 *
 * <p>Records may be committed between the topic's creation and the next check. No record is lost by that: the journal keeps the
 * old id, so no run goes on until {@code --from} has said where.
 */
final class TopicWatch implements AutoCloseable {
    private static final int INTERVAL_MILLIS = 5000;

    /** Tells the readers since when the broker has not answered, or 0 if it does. */
    record Silence(long sinceMillis) implements SourceEvent {}

    /** A topic cannot be read any further. */
    record Lost(String name, String problem) implements SourceEvent {}

    /** The ids that were asked about, and what the broker has of those topics. */
    record Answer(Map<String, String> asked, Map<String, TopicDescription> found) {
        Set<String> unknown() {
            Set<String> names = new HashSet<>(asked.keySet());
            names.removeAll(found.keySet());
            return names;
        }
    }

    private final KafkaSettings kafka;
    private final Map<String, String> ids = new ConcurrentHashMap<>();
    private final MissingTopics missing = new MissingTopics();
    private final Consumer<Map<String, Set<TopicPartition>>> partitions;
    private final Consumer<SourceEvent> readers;
    private final Broker broker;
    private boolean closed;
    private long answeredAt = Clock.SYSTEM.millis();
    private boolean silent;

    TopicWatch(
            KafkaSettings kafka, Consumer<Map<String, Set<TopicPartition>>> partitions, Consumer<SourceEvent> readers) {
        this.partitions = partitions;
        this.readers = readers;
        this.kafka = kafka;
        this.broker = new Broker(kafka, INTERVAL_MILLIS);
    }

    void start(SplitEnumeratorContext<?> context) {
        long wanted = kafka.discoveryMillis();
        context.callAsync(
                this::ask, this::answered, 0, wanted > 0 ? Math.min(wanted, INTERVAL_MILLIS) : INTERVAL_MILLIS);
    }

    void checkNow(SplitEnumeratorContext<?> context) {
        context.callAsync(this::ask, this::answered);
    }

    /** Takes topics' ids by their names. */
    void add(Map<String, String> topics) {
        ids.putAll(topics);
    }

    void remove(Map<String, String> topics) {
        ids.keySet().removeAll(topics.keySet());
    }

    @Override
    public synchronized void close() {
        closed = true;
        broker.close();
    }

    /** Gives nothing if the broker does not answer. */
    private Optional<Answer> ask() throws InterruptedException {
        Answer answer = new Answer(Map.copyOf(ids), new HashMap<>());
        Collection<KafkaFuture<TopicDescription>> topics;
        try {
            topics = describe(answer.asked.keySet());
        } catch (UserException e) {
            return Optional.empty(); // The broker's name may not resolve while it is down.
        }
        for (KafkaFuture<TopicDescription> topic : topics) {
            try {
                answer.found.put(topic.get().name(), topic.get());
            } catch (ExecutionException e) {
                if (!(e.getCause() instanceof UnknownTopicOrPartitionException)) {
                    return Optional.empty();
                }
            }
        }
        return Optional.of(answer);
    }

    private synchronized Collection<KafkaFuture<TopicDescription>> describe(Set<String> names) {
        if (closed) {
            throw new UserException("The source has been closed.");
        }
        return broker.admin().describeTopics(names).topicNameValues().values();
    }

    private void answered(Optional<Answer> answer, @Nullable Throwable failure) {
        if (failure != null) {
            ExceptionUtils.rethrow(failure);
        }
        report(answer, Clock.SYSTEM.millis());
    }

    /** Tells the readers what follows from an answer, or from the lack of one. */
    void report(Optional<Answer> answer, long nowMillis) {
        boolean wasSilent = silent;
        silent = answer.isEmpty();
        Set<String> deleted = missing.deleted(answer.map(Answer::unknown).orElse(Set.of()), nowMillis);
        answer.ifPresent(given -> compare(given, deleted));
        answeredAt = silent ? answeredAt : nowMillis;
        if (silent || wasSilent) {
            readers.accept(new Silence(silent ? answeredAt : 0));
        }
    }

    private void compare(Answer answer, Set<String> deleted) {
        Map<String, Set<TopicPartition>> byTopic = new HashMap<>();
        answer.asked.forEach((name, id) -> {
            TopicDescription now = answer.found.get(name);
            if (now != null && now.topicId().toString().equals(id)) {
                byTopic.put(name, Broker.partitions(now));
            } else if (id.equals(ids.get(name)) && (now != null || deleted.contains(name))) {
                readers.accept(new Lost(name, now == null ? Topics.deleted(name) : Topics.createdAgain(name)));
            }
        });
        partitions.accept(byTopic);
    }
}
