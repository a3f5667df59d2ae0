package io.annals.connectors.kafka;

import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.kafka.common.TopicPartition;

/**
 * What a reader has yet to read of the records that were waiting when the job was planned. While there are many, Flink
 * takes checkpoints less often. It is an estimate, on which nothing but their pace depends.
 */
final class Backlog {
    private static final long MIN_RECORDS = 100_000;

    /** Tells the enumerator whether a reader has a backlog. */
    record Status(boolean behind) implements SourceEvent {}

    private final Map<TopicPartition, Long> ends;
    private final Consumer<SourceEvent> enumerator;
    private long left;
    private boolean behind;

    Backlog(Map<TopicPartition, Long> ends, Consumer<SourceEvent> enumerator) {
        this.ends = ends;
        this.enumerator = enumerator;
    }

    void add(List<KafkaPartitionSplit> splits) {
        left += waiting(splits);
        report(behind || left >= MIN_RECORDS);
    }

    void countRecord() {
        if (left > 0 && --left == 0) {
            report(false);
        }
    }

    /** Counting is not enough, since compaction and transactions leave offsets that no record has. */
    void correct(List<KafkaPartitionSplit> unread) {
        left = Math.min(left, waiting(unread));
        report(behind && left >= MIN_RECORDS);
    }

    private long waiting(List<KafkaPartitionSplit> splits) {
        return splits.stream()
                .mapToLong(split ->
                        Math.max(0, ends.getOrDefault(split.getTopicPartition(), 0L) - split.getStartingOffset()))
                .sum();
    }

    private void report(boolean now) {
        if (now != behind) {
            behind = now;
            enumerator.accept(new Status(now));
        }
    }
}
