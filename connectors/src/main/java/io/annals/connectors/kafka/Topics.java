package io.annals.connectors.kafka;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.Refusal;
import io.annals.connectors.Secrets;
import io.annals.connectors.formats.Messages;
import io.annals.connectors.rows.Micros;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * What a broker says of a table's topics at one moment.
 *
 * @param ids Kafka's id of each topic, which changes when a topic is deleted and created again
 * @param end each partition's end, as far as transactions are settled
 */
public record Topics(
        KafkaSettings kafka,
        Map<String, String> ids,
        Map<TopicPartition, Long> earliest,
        Map<TopicPartition, Long> end) {
    private static final int TIMEOUT_MILLIS = 15_000;

    /** Asks the broker, or refuses within seconds. */
    public static Topics describe(KafkaSettings kafka, List<String> names) {
        return ask(kafka, admin -> {
            Map<String, String> ids = new TreeMap<>();
            List<TopicPartition> partitions = new ArrayList<>();
            admin.describeTopics(names).topicNameValues().forEach((name, answer) -> {
                TopicDescription topic = await(kafka, answer, name);
                ids.put(name, topic.topicId().toString());
                topic.partitions().forEach(each -> partitions.add(new TopicPartition(name, each.partition())));
            });
            return new Topics(
                    kafka,
                    ids,
                    offsets(kafka, admin, partitions, OffsetSpec.earliest()),
                    offsets(kafka, admin, partitions, OffsetSpec.latest()));
        });
    }

    /** The first record of each partition at or after a time, or the partition's end. */
    public Map<TopicPartition, Long> at(long micros) {
        OffsetSpec time = OffsetSpec.forTimestamp(Math.max(0, Math.floorDiv(micros, 1000)));
        Map<TopicPartition, Long> found = ask(kafka, admin -> offsets(kafka, admin, end.keySet(), time));
        found.replaceAll((partition, offset) -> offset < 0 ? requireNonNull(end.get(partition)) : offset);
        return found;
    }

    /** Up to so many of each partition's last records. */
    public List<Messages.Message> latest(int count) {
        List<Messages.Message> messages = new ArrayList<>();
        try (KafkaConsumer<byte[], byte[]> consumer =
                new KafkaConsumer<>(kafka.properties(), new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.assign(end.keySet());
            end.forEach((partition, last) ->
                    consumer.seek(partition, Math.max(requireNonNull(earliest.get(partition)), last - count)));
            long deadline = System.currentTimeMillis() + TIMEOUT_MILLIS;
            while (System.currentTimeMillis() < deadline
                    && end.entrySet().stream().anyMatch(last -> consumer.position(last.getKey()) < last.getValue())) {
                consumer.poll(Duration.ofMillis(200))
                        .forEach(record ->
                                messages.add(new Messages.Message(record.key(), record.value(), Micros.NONE)));
            }
        }
        return messages;
    }

    /** Refuses to go on from offsets that no longer mean what they meant. */
    public void checkResumable(Map<String, String> knownIds, Map<TopicPartition, Long> offsets) {
        String wayOut = " Say where to start with --from earliest or --from TIME.";
        ids.forEach((topic, id) -> {
            if (!knownIds.getOrDefault(topic, id).equals(id)) {
                throw new Refusal("The topic " + topic + " was deleted and created again since it was read." + wayOut);
            }
        });
        earliest.forEach((partition, first) -> {
            long next = offsets.getOrDefault(partition, first);
            if (next < first || next > requireNonNull(end.get(partition))) {
                throw new Refusal("Partition " + partition.partition() + " of " + partition.topic() + " should go on at"
                        + " offset " + next + ", but its log runs from " + first + " to " + end.get(partition)
                        + ", so records may be lost." + wayOut);
            }
        });
    }

    private static Map<TopicPartition, Long> offsets(
            KafkaSettings kafka, Admin admin, Collection<TopicPartition> partitions, OffsetSpec which) {
        Map<TopicPartition, Long> offsets = new HashMap<>();
        Map<TopicPartition, OffsetSpec> asked =
                partitions.stream().collect(Collectors.toMap(each -> each, each -> which));
        await(
                        kafka,
                        admin.listOffsets(asked, new ListOffsetsOptions(IsolationLevel.READ_COMMITTED))
                                .all(),
                        "")
                .forEach((partition, info) -> offsets.put(partition, info.offset()));
        return offsets;
    }

    private static <T> T ask(KafkaSettings kafka, Function<Admin, T> question) {
        Properties properties = kafka.properties();
        properties.put(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, TIMEOUT_MILLIS);
        properties.put(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG, TIMEOUT_MILLIS);
        Admin admin;
        try {
            admin = Admin.create(properties);
        } catch (KafkaException e) {
            throw unreachable(kafka, e);
        }
        try {
            return question.apply(admin);
        } finally {
            admin.close(Duration.ZERO);
        }
    }

    private static <T> T await(KafkaSettings kafka, KafkaFuture<T> answer, String topic) {
        try {
            return answer.get();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof UnknownTopicOrPartitionException
                    || e.getCause() instanceof InvalidTopicException) {
                throw new Refusal(kafka + " has no topic '" + topic + "'. Create it, or correct 'topic'.");
            }
            throw unreachable(kafka, e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }

    private static Refusal unreachable(KafkaSettings kafka, Exception cause) {
        boolean silent = cause.getCause() instanceof TimeoutException;
        String reason = silent ? "no answer in " + TIMEOUT_MILLIS / 1000 + " s" : Refusal.reason(cause);
        // A JAAS parser's complaint quotes the word after a missing quote, which may be half of a password.
        String safe = reason.replaceAll("(?s)(Value not specified for key).*", "sasl.jaas.config is malformed");
        return new Refusal(Secrets.NONE
                .and(kafka.given())
                .hide(kafka + " cannot be reached: " + safe + ". Check 'kafka' in the pipeline file, and that the"
                        + " broker is up."));
    }
}
