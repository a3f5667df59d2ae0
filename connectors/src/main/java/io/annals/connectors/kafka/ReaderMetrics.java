package io.annals.connectors.kafka;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.connector.kafka.source.metrics.KafkaSourceReaderMetrics;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.TopicPartition;

/** The metrics of Flink's Kafka reader, for a task that has one consumer after another. Flink's would stay with the first. */
final class ReaderMetrics extends KafkaSourceReaderMetrics {
    private final SourceReaderMetricGroup group;
    private final Map<String, Metric> ofConsumer = new ConcurrentHashMap<>();
    private final Set<TopicPartition> known = ConcurrentHashMap.newKeySet();

    ReaderMetrics(SourceReaderMetricGroup group) {
        super(group);
        this.group = group;
    }

    @Override
    public void registerKafkaConsumerMetrics(KafkaConsumer<?, ?> consumer) {
        MetricGroup gauges = group.addGroup(KAFKA_SOURCE_READER_METRIC_GROUP).addGroup(KAFKA_CONSUMER_METRIC_GROUP);
        consumer.metrics().forEach((name, metric) -> {
            String key = name.name();
            if (ofConsumer.put(key, metric) == null) {
                gauges.gauge(key, () -> requireNonNull(ofConsumer.get(key)).metricValue());
            }
        });
    }

    @Override
    public void registerTopicPartition(TopicPartition partition) {
        if (known.add(partition)) {
            super.registerTopicPartition(partition);
        }
    }

    /** A new consumer counts from 0, which must not take the task's counter back. */
    @Override
    public void registerNumBytesIn(KafkaConsumer<?, ?> consumer) {
        Counter bytes = group.getIOMetricGroup().getNumBytesInCounter();
        long before = bytes.getCount();
        super.registerNumBytesIn(consumer);
        updateNumBytesInCounter();
        bytes.inc(before - bytes.getCount());
    }
}
