package io.annals.testing.correction;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Json;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Scan;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Erasing a person from the tables that only refer to them. */
class ErasePersonIT {
    private static final String SECRET = "a-secret";
    private static final String ORDERS =
            "columns: {id: INT, customer: INT, ship_to: STRING, total: INT NOT NULL}, key: [id], time: at, open-end: null";

    @TempDir
    Path folder;

    private static String order(int id, int customer, String address, int day) {
        return Json.write(
                Map.of("id", id, "customer", customer, "ship_to", address, "total", 5, "at", "2024-01-0" + day));
    }

    @Test
    void aValueTakesEachKeyThatHasEverHadItInEachTableWithThatColumn() throws IOException {
        Project project = new Project(folder);
        project.write(
                Project.FILE,
                "defaults: {key: [id], time: at, open-end: null}",
                "tables:",
                "  shop.orders: {columns: {id: INT, customer: INT, ship_to: STRING}}",
                "  shop.returns: {columns: {id: INT, customer: STRING, ship_to: STRING}}",
                "  shop.items: {columns: {id: INT}}");
        project.write("a.jsonl", order(1, 7, SECRET, 1), order(1, 8, "moved", 2), order(2, 8, "kept", 1));
        Stream.of("orders", "returns", "items")
                .forEach(table -> project.annals("load", "a.jsonl", "--table", "shop." + table)
                        .succeeded());

        project.annals("erase", "--where", "custmer=7", "--yes").ended(2, "'customer'", "Nothing was erased");
        project.annals("erase", "--where", "customer=x", "--yes").ended(2, "not an INT");
        project.annals("erase", "--where", "customer=7")
                .ended(2, "shop.orders has 2 versions", "shop.returns has 2 versions");
        project.annals("erase", "--where", "customer=7", "--yes").succeeded();

        assertThat(Scan.filesWith(folder, SECRET)).isEmpty();
        assertThat(project.brief("--table", "shop.orders"))
                .isEqualTo(project.brief("--table", "shop.returns"))
                .containsExactly("2 8 kept 2024-01-01 null true");
        assertThat(project.brief("--table", "shop.items")).hasSize(2);
    }

    @Test
    void erasedColumnsStayOutOfEveryFileWhateverComesLater() throws IOException {
        String topic = Rig.topic(1);
        String flink =
                "flink: {execution.checkpointing: {interval: 100 ms, snapshot-compression: false}, state.backend.rocksdb.compression.per.level: NO_COMPRESSION}";
        Project project = new Project(folder).table("topic: " + topic + ", " + ORDERS, flink);
        Rig.kafka()
                .send(
                        topic,
                        List.of(
                                order(1, 7, SECRET, 1),
                                order(1, 8, "moved", 3),
                                order(2, 7, SECRET, 1).replace(":5", ":\"bad\"")));
        try (Project.Running job = project.start("run")) {
            job.await("the commit", () -> project.committed() == 3);
            job.await(
                    "a checkpoint with the secret",
                    () -> Scan.filesWith(folder, SECRET).stream().anyMatch(name -> name.startsWith(".annals/state")));
            for (String column : List.of("id", "total", "nothing")) {
                project.annals("erase", "--where", "customer=7", "--columns", column, "--yes")
                        .ended(2, column);
            }

            project.annals("erase", "--where", "customer=7", "--columns", "ship_to", "--yes")
                    .succeeded();
            Rig.kafka()
                    .send(
                            topic,
                            List.of(
                                    order(1, 7, SECRET + "-late", 2),
                                    order(3, 7, SECRET, 1),
                                    order(3, 7, SECRET, 2).replace(":5", ":\"bad\"")));

            job.await("the later records", () -> project.committed() == 6);
            job.await("the secret to go", () -> Scan.filesWith(folder, SECRET).isEmpty());
        }
        List<String> wanted = List.of(
                "1 7 null 5 2024-01-01 2024-01-03 false",
                "1 8 moved 5 2024-01-03 null true",
                "3 7 null 5 2024-01-01 null true");
        assertThat(project.brief()).isEqualTo(wanted);

        // A second table on the topic reads the fields under other names and types.
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '" + Rig.kafka().address() + "'}",
                flink,
                "tables: {sales.copy: {topic: " + topic + ", "
                        + ORDERS.replace(
                                "customer: INT, ship_to: STRING",
                                "who: {type: STRING, from: customer}, place: {type: STRING, from: ship_to}")
                        + "}}");
        project.catchUp();
        assertThat(project.brief()).isEqualTo(wanted);
        assertThat(project.annals("log").out()).contains("Taken over from shop.items");
        assertThat(Scan.filesWith(folder, SECRET)).isEmpty();
    }

    @Test
    void erasuresOutliveADropAndHoldUnderAnotherKey() throws IOException {
        Project project = new Project(folder).table(ORDERS);
        project.write("a.jsonl", order(1, 7, SECRET, 1), order(2, 8, SECRET, 1), order(3, 9, "kept", 1));
        project.annals("load", "a.jsonl").succeeded();
        project.annals("erase", "--key", "id=1", "--yes").succeeded();
        project.annals("erase", "--where", "customer=8", "--columns", "ship_to", "--yes")
                .succeeded();
        project.annals("drop", "--table", "shop.items", "--yes", "--reason", "wrong key")
                .succeeded();

        project.table(ORDERS.replace("key: [id]", "key: [customer]").replace("id: INT, ", ""));
        project.annals("load", "a.jsonl", "--dry-run").ended(0, "erased keys, left out: 1");
        project.annals("load", "a.jsonl").ended(0, "erased keys, left out: 1");

        assertThat(project.brief()).containsExactly("8 null 5 2024-01-01 null true", "9 kept 5 2024-01-01 null true");
        assertThat(Scan.filesWith(folder, SECRET)).isEmpty();
        assertThat(project.annals("log").out()).contains("wrong key");
    }
}
