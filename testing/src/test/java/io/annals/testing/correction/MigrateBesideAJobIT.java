package io.annals.testing.correction;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.DebeziumEvents;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Scan;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Migrations and drops while a job keeps the table, and one other. */
class MigrateBesideAJobIT {
    private static final String SECRET = "a-secret";

    @TempDir
    Path folder;

    private final String items = Rig.topic(1);
    private final String other = Rig.topic(1);

    private Project edit(String settings, String flink) {
        Project project = new Project(folder.resolve("project"));
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '" + Rig.kafka().address() + "'}",
                "mask-key: a-key",
                "flink: {execution.checkpointing: {interval: 100 ms, snapshot-compression: false}, state.backend.rocksdb.compression.per.level: NO_COMPRESSION, "
                        + flink + "}",
                "defaults: {format: debezium-json, columns: auto, open-end: null}",
                "tables: {shop.items: {topic: " + items + ", " + settings + "}, shop.other: {topic: " + other + "}}");
        return project;
    }

    private static void send(String topic, int day, Object price) {
        Rig.kafka().send(List.of(DebeziumEvents.priced(topic, day, 1, price)));
    }

    private static List<String> prices(Project project) {
        return project.show("--table", "shop.items").stream()
                .map(row -> row.get("price").asText())
                .toList();
    }

    @Test
    void aLateMaskParksTheOlderJobsTableAndLeavesNoPlainValueInItsCheckpoints() throws IOException {
        Project project = edit("", "");
        send(items, 1, SECRET);
        send(other, 1, 1);
        project.catchUp();
        String savepoint = project.keepSavepoint(folder.resolve("savepoint"));

        try (Project.Running job = project.start("run")) {
            send(items, 2, SECRET + "-2");
            job.await("the commit", () -> project.committed("shop.items") == 2);
            job.await(
                    "a checkpoint with the secret",
                    () -> Scan.filesWith(project.folder(), SECRET).stream()
                            .anyMatch(name -> name.startsWith(".annals/state")));

            edit("mask: [price]", "").annals("migrate", "--yes").ended(0, "masks price", "parks the table");
            send(items, 3, SECRET + "-2");
            send(other, 2, 2);

            job.await("the parking", () -> job.progress().contains("shop.items: parked"));
            job.await("the other table", () -> project.committed("shop.other") == 2);
            job.await(
                    "the secret to go",
                    () -> Scan.filesWith(project.folder(), SECRET).isEmpty());
            assertThat(project.committed("shop.items")).isEqualTo(2);
            assertThat(project.status().get("shop.items").toString()).contains("parked");
            assertThat(Rig.restarts()).isZero();
        }
        assertThat(Scan.filesWith(project.folder(), SECRET)).isEmpty();

        send(items, 4, SECRET);
        edit("mask: [price]", savepoint).catchUp();
        List<String> masks = prices(project);
        assertThat(masks)
                .hasSize(3)
                .allMatch(mask -> mask.matches("[0-9a-f]{64}"))
                .endsWith(masks.get(0));
        assertThat(Scan.filesWith(project.folder(), SECRET)).isEmpty();
    }

    @Test
    void aWiderScaleNeedsNoOneAndAnotherTypeWaitsForMigrate() {
        Project project = edit("", "");
        send(items, 1, new BigDecimal("1.50"));
        send(other, 1, 1);
        try (Project.Running job = project.start("run")) {
            job.await("the first commit", () -> project.committed("shop.items") == 1);
            send(items, 2, new BigDecimal("1.5000"));
            send(items, 3, new BigDecimal("1.5001"));
            send(items, 4, 2);
            job.await("the wider records", () -> project.committed("shop.items") == 4);
            assertThat(prices(project)).containsExactly("1.5", "1.5001", "2");

            send(items, 5, "free");
            job.await("the parking", () -> job.progress().contains("shop.items: parked"));
            send(other, 2, 2);
            job.await("the other table", () -> project.committed("shop.other") == 2);
            project.annals("migrate", "--yes").ended(0, "stores price as STRING");
            job.await("the record that had to wait", () -> project.committed("shop.items") == 5);
            assertThat(Rig.restarts()).isZero();
        }
        assertThat(prices(project)).containsExactly("1.5000", "1.5001", "2.0000", "free");
        assertThat(project.annals("log", "--table", "shop.items").succeeded().out())
                .contains("(job)", "Converts price");
    }

    @Test
    void aDroppedTableIsParkedAndStartsOverWithItsErasuresEvenFromAnEarlierSavepoint() throws IOException {
        Project project = edit("", "");
        Rig.kafka().send(List.of(DebeziumEvents.priced(items, 1, 2, SECRET)));
        send(items, 1, "a");
        send(other, 1, 1);
        project.catchUp();
        String savepoint = project.keepSavepoint(folder.resolve("savepoint"));

        try (Project.Running job = project.start("run")) {
            send(items, 2, "b");
            job.await("the commit", () -> project.committed("shop.items") == 3);
            project.annals("erase", "--table", "shop.items", "--key", "id=2", "--yes")
                    .succeeded();
            project.annals("drop", "--table", "shop.items").ended(2, "add --yes");
            project.annals("drop", "--table", "shop.items", "--yes").succeeded();
            send(items, 3, "c");
            send(other, 2, 2);
            job.await("the parking", () -> job.progress().contains("shop.items: parked"));
            job.await("the other table", () -> project.committed("shop.other") == 2);
            assertThat(project.committed("shop.items")).isNegative();
            assertThat(Rig.restarts()).isZero();
        }

        // Under this key every record is bad before its fields are read.
        edit("key: [id, price]", savepoint).catchUp().ended(0, "4 rejects");
        assertThat(project.brief("--table", "shop.items", "--rejects"))
                .allMatch(reject -> reject.contains("the connector's key"));
        assertThat(Scan.filesWith(project.folder(), SECRET)).isEmpty();

        project.annals("drop", "--table", "shop.items", "--yes").succeeded();
        edit("", savepoint).catchUp().ended(0, "1 of erased keys");
        assertThat(prices(project)).containsExactly("a", "b", "c");
        assertThat(Scan.filesWith(project.folder(), SECRET)).isEmpty();
    }
}
