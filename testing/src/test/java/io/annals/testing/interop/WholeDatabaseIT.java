package io.annals.testing.interop;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.dist.EmbeddedKafka;
import io.annals.job.Outcome;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Servers;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real Debezium on PostgreSQL, through one pattern for JSON with schemas and one for Avro, while the database's schema changes. */
@Tag("interop")
class WholeDatabaseIT {
    private static final List<String> FORMS = List.of("json", "avro");

    @TempDir
    Path folder;

    private final String prefix = Rig.topic(1);
    private Connection source;

    @Test
    void everyTablesCurrentRowsEqualTheSourcesWithNoRestart() throws Exception {
        int port = EmbeddedKafka.freePort();
        int registry = EmbeddedKafka.freePort();
        Project project = new Project(folder);
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '" + Rig.kafka().address() + "', partition.discovery.interval.ms: 500}",
                "schema-registry: {url: 'http://127.0.0.1:" + registry + Servers.REGISTRY_API + "'}",
                "flink: {execution.checkpointing.interval: 500 ms, parallelism.default: 2}",
                "tables:",
                "  json.*: {topic: json." + prefix + ".public.*, format: debezium-json, columns: auto}",
                "  avro.*: {topic: avro." + prefix + ".public.*, format: debezium-avro-confluent, columns: auto}");
        try (Servers servers = new Servers("whole-database");
                Connection connection = Database.POSTGRESQL.start(servers, folder.resolve("data"), port);
                Project.Running job = project.start("run")) {
            source = connection;
            servers.startRegistry(registry);
            execute(
                    "CREATE TABLE items (id int PRIMARY KEY, name text, stock int, price numeric(10,2), legacy text, born date, tags text[])",
                    "INSERT INTO items SELECT n, 'item ' || n, n, n * 1.25, 'old', date '2024-01-01' + n, '{a,b}' FROM generate_series(1, 20) n",
                    "CREATE TABLE visits (id int PRIMARY KEY, gate text) PARTITION BY RANGE (id)",
                    "CREATE TABLE visits_low PARTITION OF visits FOR VALUES FROM (0) TO (10)",
                    "CREATE TABLE visits_high PARTITION OF visits DEFAULT",
                    "INSERT INTO visits VALUES (1, 'north'), (11, 'south')",
                    "CREATE TABLE songs (slot int PRIMARY KEY DEFERRABLE, song text)",
                    "ALTER TABLE songs REPLICA IDENTITY FULL",
                    "INSERT INTO songs VALUES (1, 'Dawn'), (2, 'Noon'), (3, 'Dusk')");
            servers.start(
                    "debezium",
                    Servers.peer(
                            "debezium",
                            "CaptureAll",
                            Database.POSTGRESQL.connectorFile(
                                    folder,
                                    port,
                                    Map.of(
                                            "topic.prefix",
                                            prefix,
                                            "skipped.operations",
                                            "none",
                                            "publish.via.partition.root",
                                            "true")),
                            Rig.kafka().address(),
                            "http://127.0.0.1:" + registry));
            awaitEqual(job, project, "items", "visits", "songs");

            execute("UPDATE songs SET slot = slot + 1", "UPDATE visits SET id = 12, gate = 'east' WHERE id = 1");
            awaitEqual(job, project, "visits", "songs");

            execute(
                    "CREATE TABLE lines (item int, line smallint, amount double precision, shipped boolean, PRIMARY KEY (item, line))",
                    "INSERT INTO lines SELECT n / 3, n % 3, n / 4.0, n % 2 = 0 FROM generate_series(1, 30) n",
                    "ALTER TABLE items ADD COLUMN colour text",
                    "UPDATE items SET colour = 'red' WHERE id % 2 = 0",
                    "DELETE FROM items WHERE id = 3");
            awaitEqual(job, project, "items", "lines");

            // PostgreSQL logs no row for a change of columns, so each row shows it with its next update.
            execute(
                    "ALTER TABLE items DROP COLUMN legacy",
                    "ALTER TABLE items RENAME COLUMN name TO title",
                    "ALTER TABLE items ALTER stock TYPE bigint, ALTER price TYPE numeric(12,4), ALTER id TYPE bigint",
                    "UPDATE items SET stock = stock + 10000000000, price = price + 0.0001",
                    "BEGIN; INSERT INTO lines VALUES (50, 0, 1, true); TRUNCATE lines; INSERT INTO lines VALUES (1, 1, 9.5, false), (99, 0, 2, true); COMMIT");
            awaitEqual(job, project, "items", "lines");
            assertThat(Rig.restarts()).isZero();
        }
        for (String form : FORMS) {
            List<JsonNode> versions = project.show("--table", form + ".items", "--key", "id=2");
            assertThat(versions.get(0).toString())
                    .contains("\"name\":\"item 2\"", "\"price\":2.5", "\"legacy\":\"old\"")
                    .doesNotContain("price__");
            assertThat(versions).hasSize(3);
            assertThat(project.show("--table", form + ".items", "--rejects")).isEmpty();
        }
        project.annals("verify", "--table", "avro.lines").succeeded();
    }

    private void awaitEqual(Project.Running job, Project project, String... tables) throws SQLException {
        for (String table : tables) {
            List<Map<String, String>> expected = new ArrayList<>();
            try (Statement statement = source.createStatement();
                    ResultSet rows = statement.executeQuery("SELECT row_to_json(t) FROM " + table + " t")) {
                while (rows.next()) {
                    expected.add(values(Outcome.parse(rows.getString(1)).get(0)));
                }
            }
            for (String form : FORMS) {
                job.await("the table", () -> project.committed(form + "." + table) > 0);
                Awaitility.await()
                        .pollInSameThread()
                        .atMost(Rig.PATIENCE)
                        .untilAsserted(() -> assertThat(project.show("--table", form + "." + table).stream()
                                        .filter(row -> row.get("is_current").asBoolean())
                                        .map(WholeDatabaseIT::values))
                                .as("%s as %s", table, form)
                                .containsExactlyInAnyOrderElementsOf(expected));
            }
        }
    }

    /** A row without its nulls and its validity, by the source's names. */
    private static Map<String, String> values(JsonNode row) {
        return row.propertyStream()
                .filter(field ->
                        !field.getValue().isNull() && !field.getKey().matches("valid_from|valid_to|is_current"))
                .collect(Collectors.toMap(
                        Map.Entry::getKey,
                        field -> field.getValue().isNumber()
                                ? field.getValue()
                                        .decimalValue()
                                        .stripTrailingZeros()
                                        .toPlainString()
                                : field.getValue().toString()));
    }

    private void execute(String... statements) throws SQLException {
        try (Statement statement = source.createStatement()) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        }
    }
}
