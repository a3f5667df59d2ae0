package io.annals.testing.operating;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.connectors.kafka.Topics;
import io.annals.dist.EmbeddedKafka;
import io.annals.job.Outcome;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code status}. LauncherIT has it after a kill, and PatternIT with the tables of a pattern. */
class StatusIT {
    private static final String COLUMNS = ", columns: {id: INT, v: INT}, key: [id], time: at";

    @TempDir
    Path folder;

    private final String topic = Rig.topic(2);

    @Test
    @Tag("slow")
    void anIdleTableHasReadUpToNowAndOneBehindUpToItsFirstUnreadRecord() {
        Project project = new Project(folder).table("topic: " + topic + COLUMNS);
        Instant old = Instant.now().minus(Duration.ofHours(2)).truncatedTo(ChronoUnit.MILLIS);
        send(0, old.minusSeconds(60), "'v':1");
        assertThat(fields(project, "state", "lag", "last_commit")).isEqualTo("absent 1 null");

        try (Project.Running job = project.start("run")) {
            job.await("the commit", () -> project.committed() == 1);
            Instant idle = Instant.now().truncatedTo(ChronoUnit.MILLIS);
            assertThat(fields(project, "state", "lag", "lag_seconds", "journal_entries"))
                    .isEqualTo("running 0 0 1");
            assertThat(Instant.parse(fields(project, "read_up_to"))).isAfterOrEqualTo(idle);
            assertThat(Instant.parse(fields(project, "last_commit"))).isBetween(old.plus(Duration.ofHours(2)), idle);
            assertThat(project.annals("status", "--max-lag", "1s").succeeded().out())
                    .contains("process " + ProcessHandle.current().pid(), "in 1 file");
        }
        String committed = fields(project, "last_commit");

        send(0, old.plusSeconds(5), "'v':2");
        send(1, old, "'v':3, 'w':1");
        send(1, Instant.now(), "'v':'bad'");
        project.annals("maintain").succeeded();
        assertThat(fields(project, "state", "writer", "lag", "read_up_to", "last_commit"))
                .isEqualTo("stopped null 3 " + old + " " + committed);
        project.annals("status", "--max-lag", "3h").ended(0, "are left out: w.");
        project.annals("status", "--max-lag", "1h").ended(1, "seconds behind, with 3 records to read");
        project.annals("status", "--max-lag", "5").ended(2, "such as 30s");

        project.catchUp();
        assertThat(fields(project, "lag", "open_rejects", "parked", "problem")).isEqualTo("0 1 false null");
    }

    @Test
    void aJobThatReadsButDoesNotCommitIsBehindAndTheMarksOfTransactionsAreNoLag() {
        Project project = new Project(folder)
                .table(
                        "topic: " + topic + COLUMNS,
                        "flink: {execution.checkpointing.interval: 1 h, execution.checkpointing.min-pause: 1 h}");
        try (Project.Running job = project.start("run")) {
            job.await("the start", () -> project.committed() == 0);
            send(0, Instant.now().minusSeconds(600), "'v':1");
            assertThat(fields(project, "state", "lag")).isEqualTo("running 1");
            project.annals("status", "--max-lag", "5m").ended(1, "with 1 record to read");
        }
        project.catchUp();

        try (KafkaProducer<byte[], byte[]> producer = Rig.kafka().producer(Map.of("transactional.id", topic))) {
            producer.initTransactions();
            producer.beginTransaction();

            assertThat(producer.send(record(0, Instant.EPOCH, "'v':2"))).succeedsWithin(Duration.ofSeconds(30));
            producer.abortTransaction();
        }
        Rig.await(
                "the mark",
                () -> Topics.describe(project.pipeline().kafka(), List.of(topic))
                                .ends()
                                .sum()
                        == 3);
        assertThat(fields(project, "lag", "lag_seconds")).isEqualTo("0 0");
    }

    @Test
    @Tag("slow")
    void aJobWithAGroupTellsKafkaItsOffsetsButDoesNotGoByThem() throws Exception {
        Project project = new Project(folder);
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '" + Rig.kafka().address() + "', group.id: " + topic + "}",
                "flink: {execution.checkpointing.interval: 100 ms}",
                "tables: {shop.items: {topic: " + topic + COLUMNS + "}}");
        send(0, Instant.now(), "'v':1");
        TopicPartition first = new TopicPartition(topic, 0);
        Admin admin = Rig.kafka().admin();
        admin.alterConsumerGroupOffsets(topic, Map.of(first, new OffsetAndMetadata(1)))
                .all()
                .get();
        send(0, Instant.now(), "'v':2");
        try (Project.Running job = project.start("run")) {
            job.await(
                    "the group's offset",
                    () -> admin.listConsumerGroupOffsets(topic)
                                    .partitionsToOffsetAndMetadata()
                                    .get()
                                    .get(first)
                                    .offset()
                            == 2);
        }
        assertThat(project.show()).hasSize(2);
    }

    @Test
    @Tag("slow")
    void withoutKafkaItStillTellsWhatTheTablesSay() {
        Project project = new Project(folder).table("topic: " + topic + COLUMNS);
        send(0, Instant.now(), "'v':'bad'");
        project.catchUp();
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '127.0.0.1:" + EmbeddedKafka.freePort() + "'}",
                "tables: {shop.items: {topic: " + topic + COLUMNS + "}, shop.loaded: {key: [id], columns: auto}}");

        Outcome outcome = project.annals("status", "--max-lag", "1d", "--output", "json")
                .ended(1, "cannot be reached", "The lag of shop.items is unknown");

        assertThat(outcome.rows())
                .extracting(row -> fields(row, "table", "state", "lag", "read_up_to", "open_rejects"))
                .containsExactly("shop.items stopped null null 1", "shop.loaded absent null null null");
        assertThat(outcome.err()).doesNotContain("shop.loaded");
    }

    private void send(int partition, Instant time, String fields) {
        Rig.kafka().send(List.of(record(partition, time, fields)));
    }

    private ProducerRecord<byte[], byte[]> record(int partition, Instant time, String fields) {
        return new ProducerRecord<>(
                topic,
                partition,
                time.toEpochMilli(),
                null,
                ("{'id':1,'at':'" + time.truncatedTo(ChronoUnit.MICROS) + "'," + fields + "}")
                        .replace('\'', '"')
                        .getBytes(UTF_8));
    }

    private static String fields(Project project, String... names) {
        return fields(project.status().get("shop.items"), names);
    }

    private static String fields(JsonNode row, String... names) {
        return Stream.of(names).map(name -> row.get(name).asText()).collect(joining(" "));
    }
}
