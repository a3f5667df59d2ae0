package io.annals.connectors.kafka;

import io.annals.connectors.TableMetric;
import io.annals.core.journal.JournalEntry;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.KafkaSourceBuilder;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumState;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.kafka.clients.consumer.OffsetResetStrategy;
import org.apache.kafka.common.TopicPartition;

/** Flink's Kafka source, from given offsets and perhaps up to given ends. */
public final class TopicSource implements Source<JournalEntry, KafkaPartitionSplit, KafkaSourceEnumState> {
    /** The gauge that turns true when a reader that stays has read all that it should. */
    public static final String CAUGHT_UP = "caughtUp";

    /**
     * What a reader does at its ends. A task that finishes takes its state with it; one that stays can be stopped
     * with a savepoint, from which the next run starts at once.
     */
    public enum AtEnd {
        FINISH,
        STAY
    }

    /** A partition that {@code from} lacks starts at its earliest. The ends are those that the partitions have now. */
    public record Span(
            Map<TopicPartition, Long> from, Map<TopicPartition, Long> ends, Boundedness boundedness, AtEnd atEnd) {}

    private final KafkaSettings settings;
    private final String table;
    private final Map<String, String> topicIds;
    private final KafkaSource<JournalEntry> kafka;
    private final Map<TopicPartition, Long> ends;
    private final AtEnd atEnd;

    /** The topics come by name, each with Kafka's id for it. */
    public TopicSource(KafkaSettings settings, Map<String, String> topics, RecordDecoder decoder, Span span) {
        this.settings = settings;
        this.table = decoder.table();
        this.topicIds = new TreeMap<>(topics);
        KafkaSourceBuilder<JournalEntry> builder = KafkaSource.<JournalEntry>builder()
                .setProperties(settings.properties())
                .setTopics(List.copyOf(topicIds.keySet()))
                .setDeserializer(decoder)
                .setStartingOffsets(new Given(new HashMap<>(span.from)));
        ends = new HashMap<>(span.ends);
        kafka = (span.boundedness == Boundedness.BOUNDED ? builder.setBounded(new Given(ends)) : builder).build();
        atEnd = span.atEnd;
    }

    @Override
    public Boundedness getBoundedness() {
        return atEnd == AtEnd.STAY ? Boundedness.CONTINUOUS_UNBOUNDED : kafka.getBoundedness();
    }

    @Override
    public SourceReader<JournalEntry, KafkaPartitionSplit> createReader(SourceReaderContext context) throws Exception {
        TopicReader reader = new TopicReader(
                kafka.createReader(context), atEnd, new Backlog(ends, context::sendSourceEventToCoordinator));
        TableMetric.group(context.metricGroup(), table)
                .gauge(TableMetric.KAFKA_SILENT_SECONDS.label(), reader::silentSeconds);
        if (atEnd == AtEnd.STAY) {
            context.metricGroup().gauge(CAUGHT_UP, reader::isCaughtUp);
        }
        return reader;
    }

    @Override
    public SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> createEnumerator(
            SplitEnumeratorContext<KafkaPartitionSplit> context) {
        return new TopicEnumerator(
                kafka.createEnumerator(context), context, new TopicWatch(settings, topicIds, context), false);
    }

    @Override
    public SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> restoreEnumerator(
            SplitEnumeratorContext<KafkaPartitionSplit> context, KafkaSourceEnumState state) throws IOException {
        SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> restored = kafka.restoreEnumerator(context, state);
        boolean complete = kafka.getBoundedness() == Boundedness.BOUNDED && state.initialDiscoveryFinished();
        return new TopicEnumerator(restored, context, new TopicWatch(settings, topicIds, context), complete);
    }

    @Override
    public SimpleVersionedSerializer<KafkaPartitionSplit> getSplitSerializer() {
        return kafka.getSplitSerializer();
    }

    @Override
    public SimpleVersionedSerializer<KafkaSourceEnumState> getEnumeratorCheckpointSerializer() {
        return kafka.getEnumeratorCheckpointSerializer();
    }

    /** An offset that has left the log must fail the job, and never skip ahead in silence. */
    @SuppressWarnings("deprecation") // Flink's interface is written against Kafka's old enum.
    private record Given(Map<TopicPartition, Long> offsets) implements OffsetsInitializer {
        @Override
        public Map<TopicPartition, Long> getPartitionOffsets(
                Collection<TopicPartition> partitions, PartitionOffsetsRetriever broker) {
            List<TopicPartition> others = partitions.stream()
                    .filter(each -> !offsets.containsKey(each))
                    .toList();
            Map<TopicPartition, Long> found = new HashMap<>(offsets);
            found.keySet().retainAll(partitions);
            if (!others.isEmpty()) {
                found.putAll(broker.beginningOffsets(others));
            }
            return found;
        }

        @Override
        public OffsetResetStrategy getAutoOffsetResetStrategy() {
            return OffsetResetStrategy.NONE;
        }
    }
}
