package io.annals.testing;

import static io.annals.testing.model.DebeziumEvents.change;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.pipeline.Pipeline;
import io.annals.testing.model.DebeziumEvents;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.BadRequestException;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What parks one table of a pattern, in each of the job's tasks, and what must not. */
class ParkingIT {
    /** Like Iceberg's GlueCatalog, it takes no name with capitals. */
    public static final class LowerCaseCatalog extends JdbcCatalog {
        @Override
        protected boolean isValidIdentifier(TableIdentifier table) {
            return table.name().matches("[a-z0-9_]+");
        }
    }

    @TempDir
    Path folder;

    private final String shop = Rig.topic(1) + ".";
    private final String hook = UUID.randomUUID().toString();
    private final Set<String> topics = new HashSet<>();
    private int subtasks = 2;

    @Test
    void aNameThatTheCatalogRefusesParksItsTableOrStopsItsOwnJob() {
        send("Orders", 1, "id", 1);
        send("fine", 1, "id", 1);
        String catalog = HookedCatalog.yaml(folder, hook)
                .replace(HookedCatalog.class.getName(), LowerCaseCatalog.class.getName());

        Project project = project(catalog, "history.*: {topic: " + shop + "*}");
        project.annals("run", "--until-caught-up")
                .ended(1, "history.Orders is parked: The catalog refuses history.Orders_journal", "another name");
        assertThat(project.committed("history.fine")).isOne();

        project(catalog, "history.Orders: {topic: " + shop + "Orders}")
                .annals("run", "--until-caught-up")
                .ended(1, "The catalog refuses history.Orders_journal");

        project(catalog, "history.*: {topic: " + shop + "*}", "history.orders: {topic: " + shop + "Orders}")
                .catchUp();
        assertThat(project.committed("history.orders")).isOne();
    }

    @Test
    @Tag("slow")
    void aFailedRoundOrCommitParksItsTableWhichLaterGoesOnWithNothingLost() throws IOException {
        List<String> broken = List.of("unwritable", "refused");
        List<String> all = List.of("fine", "unwritable", "refused");
        all.forEach(table -> send(table, 1, "id", 0, "v", "a"));
        Project project = project(HookedCatalog.yaml(folder, hook), "history.*: {topic: " + shop + "*}");
        project.catchUp();

        Path obstacle = Files.createFile(folder.resolve("obstacle"));
        Pipeline unwritable = project.pipeline().select(List.of("history.unwritable"));
        try (Tables tables = new Tables(unwritable.locate(unwritable.single()))) {
            tables.history()
                    .updateProperties()
                    .set(TableProperties.WRITE_DATA_LOCATION, obstacle + "/data")
                    .commit();
        }
        HookedCatalog.hook(hook, attempt -> {
            if (attempt.content() && attempt.metadata().location().endsWith("/refused")) {
                throw new BadRequestException("Injected");
            }
            attempt.commit().run();
        });

        try (Project.Running job = project.start("run")) {
            all.forEach(table -> send(table, 2, "id", 0, "v", "b"));
            all.forEach(table -> IntStream.range(1, 9).forEach(id -> send(table, 2, "id", id, "v", "c")));
            job.await(
                    "both reasons",
                    () -> broken.stream().allMatch(table -> job.progress().contains(table + ": parked: ")));
            assertThat(job.progress()).contains(obstacle.toString(), "Injected");
            assertThat(project.committed("history.unwritable")).isOne();

            all.forEach(table -> send(table, 3, "id", 0, "v", "d"));
            job.await("the other table", () -> project.committed("history.fine") == 11);

            Files.delete(obstacle);
            HookedCatalog.unhook(hook);
            for (String table : broken) {
                project.annals("rebuild", "--table", "history." + table).succeeded();
                job.await(table, () -> project.committed("history." + table) == 11);
                assertThat(project.brief("--table", "history." + table))
                        .hasSize(11)
                        .isEqualTo(project.brief("--table", "history.fine"));
            }
            assertThat(Rig.restarts()).isZero();
        }
    }

    @Test
    void anUnforeseenFailureInAReaderParksItsTableUntilTheNextStart() {
        List<String> all = List.of("history.a", "history.b");
        send("a", 1, "id", 1);
        send("b", 1, "id", 1);
        HookedCatalog.hook(hook, new HookedCatalog.Hook() {
            @Override
            public void around(HookedCatalog.Attempt attempt) {
                attempt.commit().run();
            }

            @Override
            public void opening() {
                if (Thread.currentThread().getName().startsWith("Source")) {
                    HookedCatalog.unhook(hook);
                    throw new ArithmeticException("Injected");
                }
            }
        });
        subtasks = 1;
        Project project = project(HookedCatalog.yaml(folder, hook), "history.*: {topic: " + shop + "*}");

        project.annals("run", "--until-caught-up").ended(1, "is parked: ArithmeticException: Injected");
        assertThat(all.stream().map(project::committed)).containsExactlyInAnyOrder(0L, 1L);

        project.catchUp();
        assertThat(all.stream().map(project::committed)).containsExactly(1L, 1L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "'truncate(100, id)'"})
    void aKeyThatWidensUnderARunningJobParksNothing(String partitionBy) {
        subtasks = 1;
        long large = (1L << 32) + 20;
        send("items", 1, "id", 5, "v", "a");
        send("items", 1, "id", 6, "v", "a");
        Project project = project(
                HookedCatalog.yaml(folder, hook),
                "history.*: {topic: " + shop + "*, partition-by: [" + partitionBy + "]}");

        try (Project.Running job = project.start("run")) {
            job.await("the first commit", () -> project.committed("history.items") == 2);
            for (int day = 2; day <= 3; day++) {
                sendWide(day, 5, large);
                long sent = 2L * day;
                job.await("day " + day, () -> {
                    assertThat(job.progress()).doesNotContain("parked");
                    return project.committed("history.items") == sent;
                });
            }
            assertThat(Rig.restarts()).isZero();
        }
        assertThat(project.brief("--table", "history.items", "--as-of", "2025-01-01"))
                .containsExactly(
                        "5 day3 2024-01-03 9999-12-31 true",
                        "6 a 2024-01-01 9999-12-31 true",
                        large + " day3 2024-01-03 9999-12-31 true");
    }

    private Project project(String catalog, String... entries) {
        Project project = new Project(folder);
        project.write(
                Project.FILE,
                catalog,
                "kafka: {bootstrap.servers: '" + Rig.kafka().address() + "', partition.discovery.interval.ms: 200}",
                "flink: {execution.checkpointing.interval: 100 ms, parallelism.default: " + subtasks
                        + ", restart-strategy.type: none}",
                "defaults: {format: debezium-json, columns: auto}",
                "tables:",
                String.join("\n", entries).indent(2));
        return project;
    }

    private void send(String table, int day, Object... row) {
        if (topics.add(table)) {
            Rig.kafka().createTopic(shop + table, 1);
        }
        Rig.kafka().send(List.of(change(shop + table, day, 1, row)));
    }

    private void sendWide(int day, long... ids) {
        Rig.kafka()
                .send(LongStream.of(ids)
                        .mapToObj(id -> DebeziumEvents.record(
                                shop + "items",
                                0,
                                Map.of("id", id),
                                "u",
                                List.of(Map.of("field", "id", "type", "int64"), Map.of("field", "v", "type", "string")),
                                Map.of("id", id, "v", "day" + day),
                                Instant.parse("2024-01-0" + day + "T00:00:00Z"),
                                day))
                        .toList());
    }
}
