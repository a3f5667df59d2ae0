package io.annals.connectors.kafka;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.annals.connectors.Secrets;
import io.annals.connectors.UserException;
import io.annals.connectors.formats.record.MessageDecoder;
import io.annals.core.AnnalsException;
import io.annals.core.journal.Offsets;
import io.annals.core.row.Micros;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.header.Header;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a broker says of a table's topics at one moment.
 *
 * @param ids Kafka's id of each topic, which changes when a topic is deleted and created again
 * @param end each partition's end, as far as transactions are settled
 */
public record Topics(
        KafkaSettings kafka, Map<String, String> ids, Map<TopicPartition, Long> earliest, Map<TopicPartition, Long> end)
        implements Serializable {
    private static final Logger LOG = LoggerFactory.getLogger(Topics.class);
    private static final int TIMEOUT_MILLIS = 15_000;
    private static final String SAY_WHERE = " Say where to start with --from earliest or --from TIME.";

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

    /** The first record of each partition. */
    public Offsets start() {
        return offsets(earliest);
    }

    /** The first record of each partition at or after a time, or the partition's end. */
    public Offsets at(long micros) {
        OffsetSpec time = OffsetSpec.forTimestamp(Math.max(0, Math.floorDiv(micros, 1000)));
        Map<TopicPartition, Long> found = ask(kafka, admin -> offsets(kafka, admin, end.keySet(), time));
        found.replaceAll((partition, offset) -> offset < 0 ? requireNonNull(end.get(partition)) : offset);
        return offsets(found);
    }

    /** Up to so many of each partition's last records. */
    public List<MessageDecoder.Message> latest(int count) {
        List<MessageDecoder.Message> messages = new ArrayList<>();
        try (KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(kafka.properties())) {
            consumer.assign(end.keySet());
            end.forEach((partition, last) ->
                    consumer.seek(partition, Math.max(requireNonNull(earliest.get(partition)), last - count)));
            long deadline = System.currentTimeMillis() + TIMEOUT_MILLIS;
            while (System.currentTimeMillis() < deadline
                    && end.entrySet().stream().anyMatch(last -> consumer.position(last.getKey()) < last.getValue())) {
                consumer.poll(Duration.ofMillis(200)).forEach(record -> messages.add(message(record)));
            }
        }
        return messages;
    }

    /** Refuses to go on from offsets that no longer mean what they meant. */
    public void checkResumable(Map<String, String> knownIds, Offsets offsets) {
        checkSame(knownIds);
        earliest.forEach((partition, first) -> {
            long next = offsets.get(partition.topic(), partition.partition(), first);
            if (next < first || next > requireNonNull(end.get(partition))) {
                throw new UserException(
                        "Partition " + partition.partition() + " of " + partition.topic() + " should go on at"
                                + " offset " + next + ", but its log runs from " + first + " to " + end.get(partition)
                                + ", so records may be lost." + SAY_WHERE);
            }
        });
    }

    /** Refuses if a topic is another than the one that had its name before. */
    public void checkSame(Map<String, String> knownIds) {
        ids.forEach((topic, id) -> checkSame(knownIds, topic, id));
    }

    static void checkSame(Map<String, String> knownIds, String topic, String id) {
        if (!knownIds.getOrDefault(topic, id).equals(id)) {
            throw new UserException(
                    "The topic " + topic + " was deleted and created again since it was read." + SAY_WHERE);
        }
    }

    /** The log has lost records, at its start or its end. After a restart the consumer might read on, and skip others. */
    static UserException offsetLost(OffsetOutOfRangeException error) {
        return new UserException(error.offsetOutOfRangePartitions().entrySet().stream()
                        .map(lost -> "Partition " + lost.getKey().partition() + " of "
                                + lost.getKey().topic() + " no longer has offset " + lost.getValue()
                                + ", at which reading should go on. ")
                        .collect(joining())
                + "Its log was cut, or the topic was deleted and created again, so records may be lost." + SAY_WHERE);
    }

    /** A warning for each topic that Kafka compacts. None if this user may not see the topics' settings. */
    public List<String> compactionWarnings() {
        List<ConfigResource> topics = ids.keySet().stream()
                .map(name -> new ConfigResource(ConfigResource.Type.TOPIC, name))
                .toList();
        try {
            Map<ConfigResource, Config> settings = ask(
                    kafka, admin -> await(kafka, admin.describeConfigs(topics).all(), ""));
            return topics.stream()
                    .flatMap(topic -> compactionWarning(topic.name(), requireNonNull(settings.get(topic))).stream())
                    .toList();
        } catch (UserException e) {
            LOG.info("Cannot tell whether {} are compacted: {}", ids.keySet(), e.getMessage());
            return List.of();
        }
    }

    static MessageDecoder.Message message(ConsumerRecord<byte[], byte[]> record) {
        long heard =
                record.timestamp() < 0 ? Micros.NONE : Math.min(record.timestamp(), Micros.END_OF_TIME / 1000) * 1000;
        return new MessageDecoder.Message(record.key(), record.value(), heard, record.topic(), name -> {
            Header header = record.headers().lastHeader(name);
            return header == null ? null : header.value();
        });
    }

    private static Offsets offsets(Map<TopicPartition, Long> byPartition) {
        Offsets.Builder offsets = new Offsets.Builder();
        byPartition.forEach((partition, offset) -> offsets.add(partition.topic(), partition.partition(), offset));
        return offsets.build();
    }

    private static Optional<String> compactionWarning(String topic, Config settings) {
        return Optional.ofNullable(settings.get(TopicConfig.CLEANUP_POLICY_CONFIG))
                .filter(policy -> String.valueOf(policy.value()).contains(TopicConfig.CLEANUP_POLICY_COMPACT))
                .map(policy ->
                        "Warning: the topic " + topic + " is compacted. Changes that Kafka cleans before Annals has"
                                + " read them are lost unnoticed, and a key whose delete is lost stays current. Set its"
                                + " min.compaction.lag.ms above the longest time that the job may be stopped or behind. A full"
                                + " extract closes such keys.");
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

    static Admin admin(KafkaSettings kafka, Duration timeout) {
        Properties properties = kafka.properties();
        properties.put(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, (int) timeout.toMillis());
        properties.put(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG, (int) timeout.toMillis());
        try {
            return Admin.create(properties);
        } catch (KafkaException e) {
            throw unreachable(kafka, e);
        }
    }

    private static <T> T ask(KafkaSettings kafka, Function<Admin, T> question) {
        Admin admin = admin(kafka, Duration.ofMillis(TIMEOUT_MILLIS));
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
                throw new UserException(kafka + " has no topic '" + topic + "'. Create it, or correct 'topic'.");
            }
            throw unreachable(kafka, e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }

    private static UserException unreachable(KafkaSettings kafka, Exception cause) {
        boolean silent = cause.getCause() instanceof TimeoutException;
        String reason = silent ? "no answer in " + TIMEOUT_MILLIS / 1000 + " s" : AnnalsException.reason(cause);
        // A JAAS parser's complaint quotes the word after a missing quote, which may be half of a password.
        String safe = reason.replaceAll("(?s)(Value not specified for key).*", "sasl.jaas.config is malformed");
        return new UserException(Secrets.NONE
                .and(kafka.given())
                .hide(kafka + " cannot be reached: " + safe + ". Check 'kafka' in the pipeline file, and that the"
                        + " broker is up."));
    }
}
