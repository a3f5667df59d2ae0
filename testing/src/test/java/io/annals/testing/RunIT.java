package io.annals.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.core.Json;
import io.annals.dist.EmbeddedKafka;
import io.annals.job.Outcome;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Tables;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** {@code run}: where it starts, what it does with bad input, and how it fails. */
class RunIT {
    private static final String ITEMS = "columns: {id: INT, tier: STRING}, key: [id], time: at";

    private final String topic = Rig.topic(1);
    private Project project;

    @BeforeEach
    void writePipeline(@TempDir Path folder) {
        project = new Project(folder).table("topic: " + topic + ", " + ITEMS);
    }

    private static String change(int id, String tier, int day) {
        return Json.write(Map.of("id", id, "tier", tier, "at", "2024-01-0" + day));
    }

    private void send(String... values) {
        Rig.kafka().send(topic, List.of(values));
    }

    @Test
    void badRecordsAreKeptAsideAndTheJobGoesOn() {
        String huge = "{\"id\":1,\"tier\":\"" + "é".repeat(9 << 20) + "\"}";
        List<String> bad = List.of(
                "{\"id\":1,",
                "{\"id\":\"abc\",\"at\":\"2024-01-01\"}",
                "{\"id\":99999999999,\"at\":\"2024-01-01\"}",
                "{\"id\":null,\"at\":\"2024-01-01\"}",
                "{\"id\":1}",
                "{\"id\":1,\"at\":\"2024-01-01\",\"x\":" + "[".repeat(101) + "]".repeat(101) + "}",
                huge);
        Rig.kafka().send(topic, bad);
        send(change(1, "A", 1), change(1, "A", 3), "{\"id\":1,\"tier\":\"B\",\"at\":\"2024-01-02\",\"noise\":1}");

        Outcome run = project.catchUp();

        run.ended(0, "3 changes, 3 opened, 2 closed, 1 duplicate, 1 late, 7 rejects");
        assertThat(run.err()).containsOnlyOnce("noise");
        assertThat(project.show()).hasSize(3);
        List<JsonNode> rejects = project.show("--rejects");
        List<String> reasons = List.of(
                "not valid JSON",
                "\"abc\" is not an INT",
                "does not fit an INT",
                "part of the key",
                "at is missing",
                "100 deep",
                "16 MiB");
        for (int offset = 0; offset < bad.size(); offset++) {
            JsonNode reject = rejects.get(offset);
            assertThat(reject.get("source").asText() + reject.get("partition") + reject.get("offset"))
                    .isEqualTo(topic + "0" + offset);
            assertThat(reject.get("reason").asText()).contains(reasons.get(offset));
            assertThat(reject.get("raw").asText())
                    .isEqualTo(offset < 6 ? bad.get(offset) : huge.substring(0, 16 + (65536 - 16) / 2));
        }
    }

    @Test
    void checkWarnsWhenNoRecordCanBeRead() {
        send("\0\0\0\0\1abc");
        project.annals("check")
                .ended(0, "all of the latest records would be rejected", "in a registry do: check 'format'");
        send(change(1, "A", 1));
        assertThat(project.annals("check").succeeded().err()).doesNotContain("rejected");
    }

    @Test
    void onBadRecordFailStopsAtTheRecord() {
        project.table("topic: " + topic + ", on-bad-record: fail, " + ITEMS);
        send(change(1, "A", 1), "{\"id\":\"x\"}");

        project.annals("run", "--until-caught-up").ended(1, topic + ", partition 0, offset 1", "on-bad-record: reject");
    }

    @Test
    void aTombstoneDeletesItsKeyAtItsTimestamp() {
        send(change(1, "A", 1), change(2, "A", 1));
        long third = Instant.parse("2024-01-03T00:00:00Z").toEpochMilli();
        Rig.kafka()
                .send(Stream.of("1", "{\"ID\": 2}")
                        .map(key -> new ProducerRecord<byte[], byte[]>(topic, 0, third, key.getBytes(UTF_8), null))
                        .toList());

        project.catchUp();

        assertThat(project.brief())
                .containsExactly("1 A 2024-01-01 2024-01-03 false", "2 A 2024-01-01 2024-01-03 false");
    }

    @Test
    void anEditedExpressionOrFilterHoldsForThePastOnceTheTopicIsReadAgain() {
        String computed =
                "topic: " + topic + ", " + ITEMS.replace("tier: STRING", "tier: {type: STRING, expr: LOWER(tier)}");
        send(change(1, "A", 1), change(1, "B", 2), change(2, "C", 1));
        project.table(computed + ", where: tier <> 'C'").catchUp();
        assertThat(project.brief())
                .containsExactly("1 a 2024-01-01 2024-01-02 false", "1 b 2024-01-02 9999-12-31 true");

        project.table(computed.replace("LOWER", "UPPER") + ", where: tier <> 'B'")
                .annals("run", "--until-caught-up", "--from", "earliest")
                .succeeded();

        assertThat(project.brief())
                .containsExactly("1 A 2024-01-01 2024-01-02 false", "2 C 2024-01-01 9999-12-31 true");
        project.table(computed + ", where: 'size > ARRAY[1]'")
                .annals("check")
                .ended(1, "pipeline.yaml:", "Cannot apply '>'");
    }

    @Test
    void onlyCommittedTransactionsAreRead() {
        try (KafkaProducer<byte[], byte[]> producer = Rig.kafka().producer(Map.of("transactional.id", topic))) {
            producer.initTransactions();
            for (String tier : List.of("kept", "aborted")) {
                producer.beginTransaction();
                var unused = producer.send(
                        new ProducerRecord<>(topic, change(1, tier, 1).getBytes(UTF_8)));
                producer.flush();
                if (tier.equals("kept")) {
                    producer.commitTransaction();
                } else {
                    producer.abortTransaction();
                }
            }
        }

        project.catchUp();

        assertThat(project.brief()).containsExactly("1 kept 2024-01-01 9999-12-31 true");
    }

    @Test
    void oneJobKeepsSeveralTablesAndOneCanBeAdded() {
        String other = Rig.topic(2);
        String head = "kafka: {bootstrap.servers: '" + Rig.kafka().address() + "'}\ndefaults: {" + ITEMS
                + "}\ntables:\n  shop.items: {topic: " + topic + "}";
        project.write(Project.FILE, head);
        send(change(1, "A", 1));
        project.catchUp();
        project.write(Project.FILE, head, "  shop.both: {topic: [" + topic + ", " + other + "]}");
        Rig.kafka().send(other, List.of(change(1, "B", 2)));

        project.catchUp();

        assertThat(project.brief("--table", "shop.items")).containsExactly("1 A 2024-01-01 9999-12-31 true");
        assertThat(project.brief("--table", "shop.both"))
                .containsExactly("1 A 2024-01-01 2024-01-02 false", "1 B 2024-01-02 9999-12-31 true");
        project.annals("show").ended(2, "--table");
    }

    @Test
    void newPartitionsStartAtTheirBeginning() throws Exception {
        send(change(1, "A", 1));
        project.catchUp();
        Rig.kafka()
                .admin()
                .createPartitions(Map.of(topic, NewPartitions.increaseTo(2)))
                .all()
                .get();
        Rig.kafka()
                .send(List.of(
                        new ProducerRecord<>(topic, 1, null, change(2, "A", 1).getBytes(UTF_8))));

        project.catchUp();

        assertThat(project.show()).hasSize(2);
        assertThat(project.journal()).hasSize(2);
    }

    @Test
    void anOffsetThatHasLeftTheLogIsRefusedUntilFromSaysWhere() throws Exception {
        send(change(1, "A", 1));
        project.catchUp();
        send(change(1, "lost", 2), change(1, "C", 3));
        Rig.kafka()
                .admin()
                .deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(2)))
                .all()
                .get();

        project.annals("run", "--until-caught-up").ended(1, "offset 1", "--from");
        project.catchUp("--from", "earliest");

        assertThat(project.brief())
                .containsExactly("1 A 2024-01-01 2024-01-03 false", "1 C 2024-01-03 9999-12-31 true");
    }

    @Test
    void aTopicThatWasCreatedAgainIsRefusedUntilFromSaysWhere() throws Exception {
        send(change(1, "A", 1));
        project.catchUp();
        Rig.deleteTopic(topic);
        Rig.kafka().createTopic(topic, 1);
        try (KafkaProducer<byte[], byte[]> fresh = Rig.kafka().producer(Map.of())) {
            for (int day = 2; day <= 3; day++) {
                long sentAt = Instant.parse("2024-02-0" + day + "T00:00:00Z").toEpochMilli();
                fresh.send(new ProducerRecord<>(
                                topic, 0, sentAt, null, change(day, "A", day).getBytes(UTF_8)))
                        .get();
            }
        }

        project.annals("run", "--until-caught-up").ended(1, "created again", "--from");
        project.catchUp("--from", "2024-02-03");

        assertThat(project.show()).extracting(row -> row.get("id").asInt()).containsExactly(1, 3);
    }

    @Test
    void aMissingTopicIsAClearErrorAndCreatesNothing() {
        project.table("topic: nowhere, " + ITEMS);

        project.annals("check").ended(1, "no topic 'nowhere'");
        project.annals("run").ended(1, "no topic 'nowhere'");

        assertThat(project.folder().toFile().list()).containsExactly(Project.FILE);
    }

    @Test
    @Timeout(30)
    @Tag("slow")
    void anUnreachableBrokerIsAClearErrorThatKeepsSecrets() {
        project.environment().put("PASSWORD", "hunter2-secret");
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '127.0.0.1:" + EmbeddedKafka.freePort()
                        + "', ssl.key.password: '${PASSWORD}'}",
                "tables: {shop.items: {topic: t, " + ITEMS + "}}");

        assertThat(project.annals("run")
                        .ended(1, "cannot be reached", "broker is up")
                        .err())
                .doesNotContain("hunter2");
    }

    @Test
    void checkpointsAreRareUnderABacklogAndComeBackAfterIt() {
        String backlog = Rig.topic(1);
        project.table(
                "topic: " + backlog + ", columns: {id: INT}, key: [id], time: at",
                "flink: {execution.checkpointing.interval: 20 ms, execution.checkpointing.interval-during-backlog: 1 h}");
        Rig.kafka()
                .send(IntStream.range(0, 300_000)
                        .mapToObj(id -> new ProducerRecord<byte[], byte[]>(
                                backlog, ("{\"id\": " + id % 100 + ", \"at\": \"2024-01-01\"}").getBytes(UTF_8)))
                        .toList());

        try (Project.Running run = project.start("run")) {
            run.await("the commit of everything", () -> project.committed() == 300_000);
        }

        // A checkpoint that was already due when the backlog became known is still taken.
        assertThat(project.<Integer>look(
                        tables -> Integer.valueOf(tables.journal().properties().get("annals.commit"))))
                .isBetween(1, 3);
    }

    @Test
    void anIdleJobCommitsNothingAndAStopCommitsAll() {
        project.table("topic: " + topic + ", " + ITEMS, "flink: {execution.checkpointing.interval: 20 ms}");
        send(change(1, "A", 1));
        try (Project.Running job = project.start("run")) {
            job.await("the commit", () -> project.committed() == 1);
            Function<Tables, String> versions = tables ->
                    tables.journal().currentSnapshot() + " " + tables.history().currentSnapshot();
            String before = project.look(versions);
            long checkpoint = Rig.completedCheckpoints();
            job.await("more checkpoints", () -> Rig.completedCheckpoints() > checkpoint + 10);
            assertThat(project.look(versions)).isEqualTo(before);
            job.stop().ended(0, "Stopped, with everything committed");
        }
    }
}
