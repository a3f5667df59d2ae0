package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.kafka.KafkaSettings;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.StandInRegistry;
import java.time.Duration;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** Debezium's events, read by a pattern with {@code columns: auto}, against the same rows as plain JSON with declared columns. */
record DebeziumBenchmark(Bench bench, Supplier<String> plainTopic) {
    private static final String HEAP = "6g";

    void run() throws Exception {
        try (StandInRegistry registry = new StandInRegistry()) {
            fill("json", new DebeziumEvents(topic("json"))::json);
            fill("avro", new DebeziumEvents(topic("avro")).registeredIn(registry)::avro);
            double[] seconds = bench.inTurns(
                    () -> catchUp(bench.project("plain", plainTopic.get())),
                    () -> catchUp(project("json", "debezium-json", "")),
                    () -> catchUp(project(
                            "avro",
                            "debezium-avro-confluent",
                            "schema-registry: {url: 'http://127.0.0.1:" + registry.port() + "'}")),
                    () -> fetch(topic("json")));
            assertThat(Bench.checksum(bench.projectAt("plain")))
                    .isEqualTo(Bench.checksum(declared("json")))
                    .isEqualTo(Bench.checksum(declared("avro")));
            Bench.report(
                    "debezium: JSON with schemas takes %.1f s, %.2f times plain JSON's %.1f s; Avro takes %.1f s, %.2f times Debezium's JSON; same checksum",
                    seconds[1], seconds[1] / seconds[0], seconds[0], seconds[2], seconds[2] / seconds[1]);
            Bench.report(
                    "debezium: Kafka's own consumer takes %.1f s to fetch the JSON and do nothing with it, %.2f times that run of plain JSON",
                    seconds[3], seconds[3] / seconds[0]);
            bench.delete(topic("json"));
            bench.delete(topic("avro"));
        }
    }

    private static String topic(String connector) {
        return connector + ".public.customers";
    }

    private void fill(String connector, Function<Events.Event, ProducerRecord<byte[], byte[]>> form) {
        bench.kafka().createTopic(topic(connector), Bench.PARTITIONS);
        bench.send(out -> new Events(Bench.KEYS).emit(Bench.EVENTS, 0, out), form);
    }

    private Project project(String connector, String format, String registry) {
        FileUtils.deleteQuietly(bench.folder.resolve(connector).toFile());
        Project project = bench.projectAt(connector);
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '" + bench.kafka().address() + "'}",
                registry,
                "tables: {shop.*: {topic: " + connector + ".public.*, format: " + format
                        + ", columns: auto, open-end: null}}");
        return project;
    }

    /** The same table, with a pipeline file that lists it, as a checksum needs. */
    private Project declared(String connector) {
        return bench.configure(bench.projectAt(connector), null);
    }

    private double fetch(String topic) {
        long start = System.nanoTime();
        try (KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(
                new KafkaSettings(Map.of("bootstrap.servers", bench.kafka().address())).properties())) {
            consumer.assign(IntStream.range(0, Bench.PARTITIONS)
                    .mapToObj(partition -> new TopicPartition(topic, partition))
                    .toList());
            consumer.seekToBeginning(consumer.assignment());
            for (int records = 0; records < Bench.EVENTS; ) {
                records += consumer.poll(Duration.ofSeconds(1)).count();
            }
        }
        return (System.nanoTime() - start) / 1e9;
    }

    private double catchUp(Project project) throws Exception {
        return Bench.time(bench.annals(project, HEAP, "run", "--until-caught-up"));
    }
}
