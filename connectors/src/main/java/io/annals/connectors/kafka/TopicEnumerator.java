package io.annals.connectors.kafka;

import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumState;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.jspecify.annotations.Nullable;

/** Flink's Kafka enumerator, which also runs a {@link TopicWatch}, and tells Flink while any reader has a {@link Backlog}. */
final class TopicEnumerator implements SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> {
    private final SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> kafka;
    private final SplitEnumeratorContext<KafkaPartitionSplit> context;

    /**
     * Whether it was restored with all partitions known, and their ends too. Flink's own only tells readers that no more
     * will come when it discovers new ones, so after a failover of the whole job they would wait for ever.
     */
    private final boolean complete;

    private final TopicWatch watch;
    private final Set<Integer> behind = new HashSet<>();

    TopicEnumerator(
            SplitEnumerator<KafkaPartitionSplit, KafkaSourceEnumState> kafka,
            SplitEnumeratorContext<KafkaPartitionSplit> context,
            TopicWatch watch,
            boolean complete) {
        this.watch = watch;
        this.kafka = kafka;
        this.context = context;
        this.complete = complete;
    }

    @Override
    public void addReader(int subtask) {
        kafka.addReader(subtask);
        if (complete) {
            context.signalNoMoreSplits(subtask);
        }
    }

    /** Flink remembers a backlog across a failover. */
    @Override
    public void start() {
        context.setIsProcessingBacklog(false);
        watch.start(); // First, since Flink's own discovery fails on a deleted topic without naming it.
        kafka.start();
    }

    @Override
    public void handleSourceEvent(int subtask, SourceEvent event) {
        if (event instanceof Backlog.Status status
                && (status.behind() ? behind.add(subtask) : behind.remove(subtask))) {
            context.setIsProcessingBacklog(!behind.isEmpty());
        }
    }

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {
        kafka.handleSplitRequest(subtask, host);
    }

    @Override
    public void addSplitsBack(List<KafkaPartitionSplit> splits, int subtask) {
        handleSourceEvent(subtask, new Backlog.Status(false)); // The reader has failed.
        kafka.addSplitsBack(splits, subtask);
    }

    @Override
    public KafkaSourceEnumState snapshotState(long checkpoint) throws Exception {
        return kafka.snapshotState(checkpoint);
    }

    @Override
    public void close() throws IOException {
        watch.close();
        kafka.close();
    }
}
