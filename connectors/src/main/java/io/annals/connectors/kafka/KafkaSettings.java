package io.annals.connectors.kafka;

import static java.util.Objects.requireNonNullElse;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.connector.kafka.source.KafkaSourceOptions;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.config.SaslConfigs;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Kafka's own consumer properties. */
public record KafkaSettings(Map<String, String> given) implements Serializable {
    /** What exactly-once reading rests on. A pipeline file may not set these otherwise. */
    public static final Map<String, String> FIXED = Map.of(
            ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed",
            ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, "false",
            ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");

    private static final String ALLOWED_URLS = "org.apache.kafka.sasl.oauthbearer.allowed.urls";
    private static final String OWN_ALLOWED_URLS = "annals.oauthbearer.allowed.urls";

    private static final Map<String, String> DEFAULTS = Map.ofEntries(
            Map.entry(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, "false"),
            Map.entry(ConsumerConfig.MAX_POLL_RECORDS_CONFIG, "5000"),
            Map.entry(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, "100"),
            Map.entry(ConsumerConfig.RECEIVE_BUFFER_CONFIG, "-1"),
            Map.entry(ConsumerConfig.ENABLE_METRICS_PUSH_CONFIG, "false"),
            Map.entry(ConsumerConfig.KEY_DESERIALIZER_CLASS_CONFIG, ByteArrayDeserializer.class.getName()),
            Map.entry(ConsumerConfig.VALUE_DESERIALIZER_CLASS_CONFIG, ByteArrayDeserializer.class.getName()));

    public Properties properties() {
        Properties properties = new Properties();
        properties.putAll(DEFAULTS);
        String group = given.get(ConsumerConfig.GROUP_ID_CONFIG);
        properties.put(KafkaSourceOptions.COMMIT_OFFSETS_ON_CHECKPOINT.key(), Boolean.toString(group != null));
        properties.put(
                KafkaSourceOptions.CLIENT_ID_PREFIX.key(), requireNonNullElse(group, "annals-" + UUID.randomUUID()));
        properties.putAll(given);
        properties.putAll(FIXED);
        Optional.ofNullable(given.get(SaslConfigs.SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL))
                .ifPresent(KafkaSettings::allowTokenServer);
        return properties;
    }

    /** How often the broker is asked about the topics. With 0 or less it is still asked, but new partitions and topics are not read. */
    public long discoveryMillis() {
        return Long.parseLong(given.getOrDefault(KafkaSourceOptions.PARTITION_DISCOVERY_INTERVAL_MS.key(), "5000"));
    }

    /** Kafka asks only the token servers that a system property lists. Unless the operator has set that list, it gets those that pipeline files name. */
    private static void allowTokenServer(String url) {
        synchronized (System.getProperties()) {
            String listed = System.getProperty(ALLOWED_URLS, "");
            if (listed.equals(System.getProperty(OWN_ALLOWED_URLS, ""))
                    && !List.of(listed.split(",", -1)).contains(url)) {
                Stream.of(ALLOWED_URLS, OWN_ALLOWED_URLS)
                        .forEach(name -> System.setProperty(name, listed.isEmpty() ? url : listed + "," + url));
            }
        }
    }

    @Override
    public String toString() {
        return "Kafka at " + given.get(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG);
    }
}
