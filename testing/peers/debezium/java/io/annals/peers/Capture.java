package io.annals.peers;

import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Runs a Debezium connector, and sends the events of the table {@code items} to two topics, as Kafka Connect's JSON
 * with schemas and without. While a given file exists it records no offsets, so that a restart delivers events again.
 * The arguments are the connector's properties file, the broker, the two topics and that file.
 */
public final class Capture {
    private Capture() {}

    public static void main(String[] args) throws Exception {
        Properties connector = new Properties();
        try (Reader file = Files.newBufferedReader(Path.of(args[0]))) {
            connector.load(file);
        }
        Map<String, JsonConverter> topics = Map.of(args[2], converter(true), args[3], converter(false));
        try (KafkaProducer<byte[], byte[]> kafka = new KafkaProducer<>(
                Map.of("bootstrap.servers", args[1]), new ByteArraySerializer(), new ByteArraySerializer())) {
            DebeziumEngine.create(Connect.class)
                    .using(connector)
                    .notifying((events, offsets) -> {
                        topics.forEach((topic, json) -> send(events, topic, json, kafka));
                        kafka.flush();
                        if (!Files.exists(Path.of(args[4]))) {
                            for (ChangeEvent<SourceRecord, SourceRecord> event : events) {
                                offsets.markProcessed(event);
                            }
                            offsets.markBatchFinished();
                        }
                    })
                    .build()
                    .run();
        }
    }

    private static void send(
            List<ChangeEvent<SourceRecord, SourceRecord>> events,
            String topic,
            JsonConverter json,
            KafkaProducer<byte[], byte[]> kafka) {
        for (ChangeEvent<SourceRecord, SourceRecord> event : events) {
            SourceRecord record = event.value();
            if (record.topic().endsWith(".items")) {
                var unused = kafka.send(new ProducerRecord<>(
                        topic,
                        json.fromConnectData(topic, record.keySchema(), record.key()),
                        json.fromConnectData(topic, record.valueSchema(), record.value())));
            }
        }
    }

    private static JsonConverter converter(boolean schemas) {
        JsonConverter converter = new JsonConverter();
        converter.configure(Map.of("schemas.enable", schemas), false);
        return converter;
    }
}
