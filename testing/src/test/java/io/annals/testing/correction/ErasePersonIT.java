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
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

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

    @Test
    void aChangeThatHasTheValueOnlyThroughARetractionIsErasedToo() throws IOException {
        Project project = new Project(folder).table(ORDERS);
        project.annals("load", project.write("a.jsonl", order(1, 7, SECRET, 1), order(1, 0, SECRET + "-2", 2)))
                .succeeded();
        project.annals("retract", "--between", "2024-01-02", "2024-01-03", "--columns", "customer")
                .succeeded();

        project.annals("erase", "--where", "customer=7", "--columns", "ship_to", "--yes")
                .ended(0, "2 changes");

        assertThat(Scan.filesWith(folder, SECRET)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"{type: INT, was: id}", "{type: INT, from: [number, id]}"})
    void anErasureFollowsItsFieldsNewNameIntoTheNextTable(String column) {
        Project project = new Project(folder).table("columns: {id: INT}, key: [id], time: at");
        project.annals("load", project.write("a.csv", "id,at", "1,2024-01-01")).succeeded();
        project.annals("erase", "--key", "id=1", "--yes").succeeded();
        String name = column.contains("was") ? "number" : "id";
        project.table("columns: {" + name + ": " + column + "}, key: [" + name + "], time: at")
                .annals("migrate", "--yes")
                .succeeded();
        if (column.contains("from")) {
            project.annals("drop", "--table", "shop.items", "--yes").succeeded();
        }
        project.table("columns: {number: INT}, key: [number], time: at")
                .annals("drop", "--table", "shop.items", "--yes")
                .succeeded();

        project.annals("load", project.write("b.csv", "number,at", "1,2024-01-02"))
                .ended(0, "erased keys, left out: 1");
    }

    @Test
    void aNewTableTakesTheErasuresOfTheOneThatHasGivenUpItsName() {
        Project project = new Project(folder).table(ORDERS);
        project.annals("load", project.write("a.jsonl", order(1, 7, SECRET, 1), order(2, 8, SECRET, 1)))
                .succeeded();
        project.annals("erase", "--key", "id=1", "--yes").succeeded();
        project.write(Project.FILE, "tables: {shop.orders: {was: shop.items, " + ORDERS + "}}");
        project.annals("migrate", "--yes").succeeded();
        project.annals("erase", "--key", "id=2", "--yes").succeeded();

        project.table(ORDERS).annals("drop", "--table", "shop.items").ended(2, "add --yes");
        project.annals("drop", "--table", "shop.items", "--yes").succeeded();

        project.annals("load", "a.jsonl").ended(0, "erased keys, left out: 2");
    }

    @Test
    void anErasureStaysWithItsFieldWhenTheKeysColumnIsGivenAnother() {
        String table = "key: [id], time: at, open-end: null, columns: {id: {type: INT, from: ";
        Project project = new Project(folder).table(table + "customer}}");
        project.annals("load", project.write("a.jsonl", order(1, 7, "a", 1), order(7, 8, "b", 1)))
                .succeeded();
        project.annals("erase", "--key", "id=7", "--yes").succeeded();

        project.table(table + "id}}")
                .annals("drop", "--table", "shop.items", "--yes")
                .succeeded();
        project.annals("load", "a.jsonl").succeeded();

        assertThat(project.brief()).containsExactly("7 2024-01-01 null true");
    }
}
