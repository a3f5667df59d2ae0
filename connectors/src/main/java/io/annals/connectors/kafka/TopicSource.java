package io.annals.connectors.kafka;

import io.annals.connectors.TableMetric;
import io.annals.connectors.source.RecordHandler;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitSerializer;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * Flink's Kafka reader, under an enumerator that reads only what the table group's committer tells it to. It keeps no state:
 * the journal has the offsets. Whatever a savepoint has for it is dropped.
 */
public record TopicSource<T>(String table, Topics topics, AtEnd atEnd, RecordHandler.Factory<T> handlers)
        implements Source<T, KafkaPartitionSplit, TopicSource.NoState> {
    /** The gauge that turns true when a reader that stays has read all that it should. */
    public static final String CAUGHT_UP = "caughtUp";

    /** What a source does at the ends that its partitions had when the job was planned. */
    public enum AtEnd {
        READ_ON,
        FINISH,
        /** A task that finishes takes its state with it. One that stays can be stopped with a savepoint. */
        STAY
    }

    /** The enumerator's state. */
    public record NoState() {}

    @Override
    public Boundedness getBoundedness() {
        return atEnd == AtEnd.FINISH ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
    }

    @Override
    public SourceReader<T, KafkaPartitionSplit> createReader(SourceReaderContext context) {
        TopicReader<T> reader = new TopicReader<>(context, topics, atEnd, handlers.create(context));
        TableMetric.group(context.metricGroup(), table)
                .gauge(TableMetric.KAFKA_SILENT_SECONDS.label(), reader::silentSeconds);
        if (atEnd == AtEnd.STAY) {
            context.metricGroup().gauge(CAUGHT_UP, reader::isCaughtUp);
        }
        return reader;
    }

    @Override
    public SplitEnumerator<KafkaPartitionSplit, NoState> createEnumerator(
            SplitEnumeratorContext<KafkaPartitionSplit> context) {
        return new TopicEnumerator(context, topics.kafka(), atEnd);
    }

    @Override
    public SplitEnumerator<KafkaPartitionSplit, NoState> restoreEnumerator(
            SplitEnumeratorContext<KafkaPartitionSplit> context, NoState state) {
        return createEnumerator(context);
    }

    @Override
    public SimpleVersionedSerializer<KafkaPartitionSplit> getSplitSerializer() {
        return new KafkaPartitionSplitSerializer();
    }

    @Override
    public SimpleVersionedSerializer<NoState> getEnumeratorCheckpointSerializer() {
        return new SimpleVersionedSerializer<>() {
            @Override
            public int getVersion() {
                return 0;
            }

            @Override
            public byte[] serialize(NoState state) {
                return new byte[0];
            }

            @Override
            public NoState deserialize(int version, byte[] bytes) {
                return new NoState();
            }
        };
    }
}
