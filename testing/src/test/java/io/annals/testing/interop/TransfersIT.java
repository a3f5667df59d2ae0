package io.annals.testing.interop;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.row.Display;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.status.CompletenessQuery;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real Debezium on PostgreSQL, while money moves between two tables, and then while the connector is down or has lost its slot. */
@Tag("interop")
class TransfersIT {
    private static final int ACCOUNTS = 20;
    private static final List<String> TABLES = List.of("checking", "savings");

    @TempDir
    Path folder;

    @Test
    void aReadAtTheCompleteTimeNeverShowsHalfATransfer() throws Exception {
        Random random = new Random(Story.seed("transfers"));
        try (Source source = new Source(Database.POSTGRESQL, folder, "transfers")) {
            captureAccounts(source);
            Project project = source.project;
            ProcessBuilder run = Processes.annals(project.folder(), "run", Project.FILE);
            run.environment().putAll(project.environment());
            Process job = source.servers.start("job", run);
            AtomicBoolean done = new AtomicBoolean();
            Random moves = new Random(random.nextLong());
            CompletableFuture<Void> transfers =
                    CompletableFuture.runAsync(() -> transfer(source, moves, done), task -> new Thread(task).start());
            try {
                project.annals("wait", "--through", "now").succeeded();
                assertSums(project, 4 + random.nextInt(4));
                Processes.kill(job);
                source.servers.start("job", run);
                assertSums(project, 4 + random.nextInt(4));
                source.killConnector();
                project.annals("wait", "--through", "now", "--timeout", "3s")
                        .ended(1, "history.savings is complete only through");
                source.startConnector();
                assertSums(project, 4 + random.nextInt(4));

                project.annals("verify", "--database").succeeded();
                project.annals("load", "--database").succeeded();
                assertSums(project, 2);
            } finally {
                done.set(true);
            }
            transfers.join();
            // Only the connector's heartbeats write now.
            project.annals("wait", "--through", "now").succeeded();
            project.annals("verify", "--database").succeeded();
            project.status()
                    .values()
                    .forEach(table -> assertThat(
                                    table.get("changes_after_complete").asInt())
                            .isZero());
        }
    }

    @Test
    void afterALostSlotVerifyNamesTheStaleKeysAndASnapshotOrALoadMendsThem() throws Exception {
        try (Source source = new Source(Database.POSTGRESQL, folder, "lost-slot")) {
            captureAccounts(source);
            Project project = source.project;
            try (Project.Running job = project.start("run")) {
                project.annals("wait", "--through", "now").succeeded();
                source.killConnector();
                job.await(
                        "the slot to be free",
                        () -> source.value("SELECT active FROM pg_replication_slots")
                                .equals("f"));
                source.execute("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
                source.forgetOffsets();
                for (String table : TABLES) {
                    source.execute(
                            "DELETE FROM " + table + " WHERE id IN (3, 17)",
                            "UPDATE " + table + " SET balance = 5 WHERE id = 4");
                }
                assertThat(project.annals("verify", "--database", "--timeout", "1s")
                                .ended(1, "3 keys")
                                .out()
                                .lines())
                        .hasSize(6)
                        .contains(
                                "history.savings id=3: not in the database",
                                "history.savings id=4: balance",
                                "history.savings id=17: not in the database");

                project.annals("load", "--database", "--table", "history.checking")
                        .ended(0, "18 read, 17 unchanged, 1 opened, 3 closed");
                project.annals("verify", "--database", "--table", "history.checking")
                        .succeeded();

                source.startConnector();
                project.annals("wait", "--through", "now").succeeded();
                project.annals("verify", "--database").succeeded();
            }
            for (String table : TABLES) {
                assertThat(project.show("--table", "history." + table)).hasSize(ACCOUNTS + 1);
            }
            project.annals("verify").succeeded();
        }
    }

    @Test
    void aWiderScaleAtTheSourceNeedsNoOnesHelp() throws Exception {
        try (Source source = new Source(Database.POSTGRESQL, folder, "wider-scale")) {
            source.execute(
                    "CREATE TABLE items (id int PRIMARY KEY, price numeric(12, 2))",
                    "INSERT INTO items VALUES (1, 99.90), (2, 99.90), (3, 5)");
            captureAccounts(source);
            Project project = source.project;
            try (Project.Running job = project.start("run")) {
                project.annals("wait", "--through", "now").succeeded();
                source.execute("ALTER TABLE items ALTER COLUMN price TYPE numeric(12, 4)");
                project.annals("verify", "--database").succeeded();

                source.execute(
                        "UPDATE items SET price = price WHERE id = 1",
                        "UPDATE items SET price = 11908.0801 WHERE id = 2",
                        "UPDATE savings SET balance = 1 WHERE id = 1");
                project.annals("verify", "--database").succeeded();
                project.annals("wait", "--through", "now").succeeded();
                assertThat(job.progress()).doesNotContain("parked");
                assertThat(Rig.restarts()).isZero();
            }
            assertThat(project.show("--table", "history.items"))
                    .extracting(row -> row.get("price").asText())
                    .containsExactly("99.9", "99.9", "11908.0801", "5");
        }
    }

    private static void captureAccounts(Source source) throws Exception {
        for (String table : TABLES) {
            source.execute(
                    "CREATE TABLE " + table + " (id int PRIMARY KEY, balance int)",
                    "INSERT INTO " + table + " SELECT n, 1000 FROM generate_series(1, " + ACCOUNTS + ") n");
        }
        source.draft();
        source.startConnector();
    }

    /** Reads both tables again and again, until it has done so at a number of different times. */
    private static void assertSums(Project project, int times) {
        Set<String> seen = new HashSet<>();
        Rig.await("reads at " + times + " times", () -> {
            String before = through(project);
            int sum = TABLES.stream()
                    .flatMap(table -> project.show("--table", "history." + table, "--as-of", "complete").stream())
                    .mapToInt(row -> row.get("balance").asInt())
                    .sum();
            if (before.equals(through(project))) {
                assertThat(sum).as("the sum at %s", before).isEqualTo(2 * ACCOUNTS * 1000);
                seen.add(before);
            }
            return seen.size() >= times;
        });
    }

    private static String through(Project project) {
        Pipeline pipeline = project.pipeline();
        return Display.time(new CompletenessQuery(pipeline).least());
    }

    private static void transfer(Source source, Random random, AtomicBoolean done) {
        try (Connection connection = source.connect();
                Statement statement = connection.createStatement()) {
            while (!done.get()) {
                statement.execute(
                        "BEGIN; UPDATE checking SET balance = balance - %1$d WHERE id = %2$d; SELECT pg_sleep(0.01); UPDATE savings SET balance = balance + %1$d WHERE id = %3$d; COMMIT"
                                .formatted(
                                        random.nextInt(200) - 100,
                                        1 + random.nextInt(ACCOUNTS),
                                        1 + random.nextInt(ACCOUNTS)));
            }
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
