package io.annals.connectors.kafka;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.record.Message;
import io.annals.core.problem.UserException;
import io.annals.core.row.Micros;
import io.annals.core.source.Offsets;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.header.Header;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a broker says of some topics at one moment.
 *
 * @param ids Kafka's id of each topic, which changes when a topic is deleted and created again
 * @param end each partition's end, as far as transactions are settled
 */
public record Topics(
        KafkaSettings kafka, Map<String, String> ids, Map<TopicPartition, Long> earliest, Map<TopicPartition, Long> end)
        implements Serializable {
    private static final Logger LOG = LoggerFactory.getLogger(Topics.class);

    private static final String SAY_WHERE = " Say where to start with --from earliest or --from TIME.";
    private static final String IS_COMPACTED = " is compacted. Changes that Kafka cleans before Annals has"
            + " read them are lost unnoticed, and a key whose delete is lost stays current. Set its"
            + " min.compaction.lag.ms above the longest time that the job may be stopped or behind. A full"
            + " extract closes such keys.";

    /** Asks the broker, or refuses within seconds. */
    public static Topics describe(KafkaSettings kafka, List<String> names) {
        try (Broker broker = new Broker(kafka)) {
            return broker.describe(names);
        }
    }

    /** The part that is about some of the topics. */
    public Topics only(Collection<String> names) {
        Topics part = new Topics(kafka, new TreeMap<>(ids), new HashMap<>(earliest), new HashMap<>(end));
        part.ids.keySet().retainAll(names);
        part.end.keySet().removeIf(partition -> !part.ids.containsKey(partition.topic()));
        part.earliest.keySet().retainAll(part.end.keySet());
        return part;
    }

    /** Each partition's end. */
    public Offsets ends() {
        return offsets(end);
    }

    /** The first record of each partition. */
    public Offsets start() {
        return offsets(earliest);
    }

    /** The first record of each partition at or after a time, or the partition's end. */
    public Offsets at(long micros) {
        OffsetSpec time = OffsetSpec.forTimestamp(Math.max(0, Math.floorDiv(micros, 1000)));
        try (Broker broker = new Broker(kafka)) {
            Map<TopicPartition, Long> found = broker.offsets(end.keySet(), time);
            found.replaceAll((partition, offset) -> offset < 0 ? requireNonNull(end.get(partition)) : offset);
            return offsets(found);
        }
    }

    /**
     * The offsets that a table has stored, and those at which its other partitions start. A topic that is new to the table starts
     * at its earliest records, whatever Kafka has dropped before. A partition that was added to a topic which the table has read
     * starts at 0, since the table is owed all its records.
     */
    public Offsets resumeAt(Offsets stored) {
        Map<TopicPartition, Long> starts = new HashMap<>(earliest);
        starts.replaceAll((partition, first) -> stored.next().containsKey(partition.topic()) ? 0 : first);
        return stored.orElse(offsets(starts));
    }

    /** Refuses to go on from offsets that no longer mean what they meant. */
    public void checkResumable(Map<String, String> knownIds, Offsets offsets) {
        checkSame(knownIds);
        Offsets resumed = resumeAt(offsets);
        earliest.forEach((partition, first) -> {
            long next = resumed.get(partition.topic(), partition.partition(), first);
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
        ids.forEach((topic, id) -> {
            if (!knownIds.getOrDefault(topic, id).equals(id)) {
                throw new UserException(createdAgain(topic));
            }
        });
    }

    public static String deleted(String topic) {
        return "The topic " + topic
                + " has been deleted. Take it out of 'topic' or, under a pattern, add it to 'skip-topics'. If it comes back, give --from earliest to 'run' or to 'rebuild'.";
    }

    static String createdAgain(String topic) {
        return "The topic " + topic + " was deleted and created again since it was read." + SAY_WHERE;
    }

    /** The log has lost records, at its start or its end. After a restart the consumer might read on, and skip others. */
    static List<TopicWatch.Lost> offsetsLost(OffsetOutOfRangeException error) {
        List<TopicWatch.Lost> lost = new ArrayList<>();
        error.offsetOutOfRangePartitions().forEach((partition, offset) -> {
            String problem = "Partition " + partition.partition() + " of " + partition.topic()
                    + " no longer has offset " + offset
                    + ", at which reading should go on. Its log was cut, or the topic was deleted and created again, so records may be lost.";
            lost.add(new TopicWatch.Lost(partition.topic(), problem + SAY_WHERE));
        });
        return lost;
    }

    /** A warning for each topic that Kafka compacts. None if this user may not see the topics' settings. */
    public List<String> compactionWarnings() {
        List<ConfigResource> topics = ids.keySet().stream()
                .map(name -> new ConfigResource(ConfigResource.Type.TOPIC, name))
                .toList();
        try (Broker broker = new Broker(kafka)) {
            Map<ConfigResource, Config> settings = broker.settings(topics);
            return topics.stream()
                    .filter(topic -> isCompacted(requireNonNull(settings.get(topic))))
                    .map(topic -> "Warning: the topic " + topic.name() + IS_COMPACTED)
                    .toList();
        } catch (UserException e) {
            LOG.info("Cannot tell whether {} are compacted: {}", ids.keySet(), e.getMessage());
            return List.of();
        }
    }

    static Message message(ConsumerRecord<byte[], byte[]> record) {
        long timestamp =
                record.timestamp() < 0 ? Micros.NONE : Math.min(record.timestamp(), Micros.END_OF_TIME / 1000) * 1000;
        return new Message(record.key(), record.value(), timestamp, record.topic(), name -> {
            Header header = record.headers().lastHeader(name);
            return header == null ? null : header.value();
        });
    }

    private static Offsets offsets(Map<TopicPartition, Long> byPartition) {
        Offsets.Builder offsets = new Offsets.Builder();
        byPartition.forEach((partition, offset) -> offsets.add(partition.topic(), partition.partition(), offset));
        return offsets.build();
    }

    private static boolean isCompacted(Config settings) {
        ConfigEntry policy = settings.get(TopicConfig.CLEANUP_POLICY_CONFIG);
        return policy != null && String.valueOf(policy.value()).contains(TopicConfig.CLEANUP_POLICY_COMPACT);
    }
}
