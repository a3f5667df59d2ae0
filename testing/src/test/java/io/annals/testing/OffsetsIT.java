package io.annals.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Records that leave Kafka before they have been read. */
class OffsetsIT {
    private static final String ITEMS = ", columns: {id: INT}, key: [id], time: $kafka.timestamp";

    @TempDir
    Path folder;

    private final String topic = Rig.topic(1);
    private int lastId;

    @Test
    void aPartitionThatWasAddedAndCutSinceTheLastRunIsRefusedUntilFromSaysWhere() throws Exception {
        Project project = afterOneRecord();
        addPartitionAndCutIt();

        String[] refusal = {"Partition 1 of " + topic, "offset 0", "from 3 to 5", "--from earliest"};
        project.annals("run", "--until-caught-up").ended(1, refusal);
        project.annals("check").ended(1, refusal);
        assertThat(project.status().get("shop.items").toString()).contains(refusal);

        project.catchUp("--from", "earliest").ended(0, "never read: 3");
        assertThat(project.show()).hasSize(3);
        project.annals("check").succeeded();
    }

    /** Such a start cannot be refused beforehand, since a commit in the savepoint may hold the missing records. */
    @Test
    void itAlsoStopsAJobThatStartsFromASavepoint() throws Exception {
        Project project = afterOneRecord();
        String savepoint = project.keepSavepoint(folder.resolve("kept"));
        addPartitionAndCutIt();

        project.table("topic: " + topic + ITEMS, "flink: {" + savepoint + "}")
                .annals("run", "--until-caught-up")
                .ended(1, "Partition 1 of " + topic + " no longer has offset 0");
    }

    @Test
    void itAlsoStopsARunningJobThatFindsItTooLate() throws Exception {
        Project project = new Project(folder)
                .table("topic: " + topic + ITEMS, "flink: {execution.checkpointing.interval: 100 ms}");
        send(topic, 0, 1);
        try (Project.Running job = project.start("run")) {
            job.await("the first commit", () -> project.committed() == 1);
            addPartition();
            // No consumer gets past an open transaction, so the job cannot read these records before they are gone.
            try (KafkaProducer<byte[], byte[]> producer = Rig.kafka().producer(Map.of("transactional.id", topic))) {
                producer.initTransactions();
                producer.beginTransaction();
                for (int i = 0; i < 5; i++) {
                    producer.send(next(topic, 1)).get();
                }
                cut(topic, 1, 3);
                producer.commitTransaction();
            }
            job.outcome()
                    .get(Rig.PATIENCE.toSeconds(), TimeUnit.SECONDS)
                    .ended(1, "Partition 1 of " + topic + " no longer has offset 0");
        }
    }

    @Test
    void aNewTableOrTopicStartsAtItsEarliestOffsetAndIsWatchedFromThereEvenIfEmpty() throws Exception {
        send(topic, 0, 2);
        cut(topic, 0, 1);
        Project project = new Project(folder).table("topic: " + topic + ITEMS);
        project.catchUp();
        String added = Rig.topic(2);
        send(added, 0, 2);
        cut(added, 0, 1);
        project.table("topic: [" + topic + ", " + added + "]" + ITEMS);
        project.annals("check").succeeded();
        project.catchUp();
        assertThat(project.show()).hasSize(2);

        send(added, 1, 2);
        cut(added, 1, 1);
        project.annals("run", "--until-caught-up").ended(1, "Partition 1 of " + added, "offset 0");
        project.annals("check").ended(1, "Partition 1 of " + added, "offset 0");
    }

    private Project afterOneRecord() {
        Project project = new Project(folder).table("topic: " + topic + ITEMS);
        send(topic, 0, 1);
        project.catchUp();
        return project;
    }

    private void addPartitionAndCutIt() throws Exception {
        addPartition();
        send(topic, 1, 5);
        cut(topic, 1, 3);
    }

    private void addPartition() throws Exception {
        Rig.kafka()
                .admin()
                .createPartitions(Map.of(topic, NewPartitions.increaseTo(2)))
                .all()
                .get();
    }

    private void send(String to, int partition, int records) {
        Rig.kafka()
                .send(IntStream.range(0, records)
                        .mapToObj(i -> next(to, partition))
                        .toList());
    }

    private ProducerRecord<byte[], byte[]> next(String to, int partition) {
        return new ProducerRecord<>(to, partition, null, ("{\"id\": " + ++lastId + "}").getBytes(UTF_8));
    }

    private static void cut(String name, int partition, long offset) throws Exception {
        Rig.kafka()
                .admin()
                .deleteRecords(Map.of(new TopicPartition(name, partition), RecordsToDelete.beforeOffset(offset)))
                .all()
                .get();
    }
}
