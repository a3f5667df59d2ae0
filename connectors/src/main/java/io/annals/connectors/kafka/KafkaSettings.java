package io.annals.connectors.kafka;

import java.io.Serializable;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;

/** Kafka's own consumer properties. */
public record KafkaSettings(Map<String, String> given) implements Serializable {
    /** What exactly-once reading rests on. A pipeline file may not set these otherwise. */
    public static final Map<String, String> FIXED = Map.of(
            ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed",
            ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, "false",
            ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");

    private static final Map<String, String> DEFAULTS = Map.of(
            ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG,
            "false",
            ConsumerConfig.MAX_POLL_RECORDS_CONFIG,
            "5000",
            ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG,
            "100",
            ConsumerConfig.RECEIVE_BUFFER_CONFIG,
            "-1",
            ConsumerConfig.ENABLE_METRICS_PUSH_CONFIG,
            "false",
            "partition.discovery.interval.ms",
            "60000");

    public Properties properties() {
        Properties properties = new Properties();
        properties.putAll(DEFAULTS);
        properties.putAll(given);
        properties.putAll(FIXED);
        return properties;
    }

    @Override
    public String toString() {
        return "Kafka at " + given.get(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG);
    }
}
