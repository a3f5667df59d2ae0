package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Clock;
import io.annals.core.row.Display;
import io.annals.job.status.CompletenessQuery;
import io.annals.testing.interop.Database;
import io.annals.testing.interop.Source;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;

/** Agreeing with a source: reading its database, and what complete_through costs and how soon it moves. */
record SourceBenchmark(Bench bench) {
    private static final int TABLES = 200;
    private static final String HEAP = "2g";

    void read() throws Exception {
        try (Source source = new Source(Database.POSTGRESQL, bench.folder, "benchmark")) {
            Path csv = bench.folder.resolve("rows.csv");
            try (PrintWriter out = new PrintWriter(Files.newBufferedWriter(csv))) {
                out.println(Events.HEADER);
                IntStream.range(0, Bench.EVENTS).forEach(id -> out.println(String.join(",", Events.row(id, 1))));
            }
            source.execute(
                    "CREATE TABLE customers (id bigint PRIMARY KEY, name text, email text, city text, segment text, balance numeric(12, 2), score int, active boolean, born date)");
            source.execute("COPY customers FROM '" + csv + "' (FORMAT csv, HEADER)", "VACUUM FREEZE customers");
            double[] seconds = bench.inTurns(
                    () -> Bench.time(bench.annals(
                            bench.project("csv", null), HEAP, "load", csv.toString(), "--extract", "2026-01-01")),
                    () -> Bench.time(bench.annals(
                            bench.project(
                                    "read",
                                    null,
                                    "database: {url: '" + source.url() + "', user: root}",
                                    "defaults: {source-table: customers}"),
                            HEAP,
                            "load",
                            "--database")),
                    () -> Bench.time(bench.annals(bench.projectAt("read"), HEAP, "verify", "--database")));
            Bench.time(bench.annals(bench.projectAt("read"), HEAP, "load", csv.toString(), "--extract", "2100-01-01"));
            assertThat(Bench.versions(bench.projectAt("read"))).isEqualTo(Bench.EVENTS);
            Bench.report(
                    "source: load --database takes %.1f s, %.2f times the same rows from CSV; verify --database %.1f s, %.2f times that load",
                    seconds[1], seconds[1] / seconds[0], seconds[2], seconds[2] / seconds[1]);
        }
    }

    /** PostgreSQL commits 50 times a second, and Debezium streams that. Each commit's time is then looked for in complete_through. */
    void latency() throws Exception {
        bench.folder.toFile().setExecutable(true, false);
        try (Source source =
                new Source(Database.POSTGRESQL, Files.createDirectory(bench.folder.resolve("complete")), "benchmark")) {
            source.execute(
                    "CREATE TABLE busy (id int PRIMARY KEY, v int); INSERT INTO busy VALUES (1, 0), (2, 0)",
                    "CREATE TABLE quiet (LIKE busy INCLUDING ALL); INSERT INTO quiet TABLE busy");
            Project project = source.project;
            project.write(Project.FILE, source.draft().out().replace("${DB_PASSWORD}", Source.PASSWORD));
            source.startConnector();
            Deque<Long> commits = new ArrayDeque<>();
            List<Double> delays = new ArrayList<>();
            AutoCloseable job = bench.job(project, HEAP);
            try (job) {
                project.annals("wait", "--through", "now").succeeded();
                CompletenessQuery query = new CompletenessQuery(project.pipeline());
                for (int step = 0; delays.size() < 5000; step++) {
                    commits.add(Clock.SYSTEM.micros());
                    source.execute("UPDATE busy SET v = v + 1");
                    Thread.sleep(20);
                    long through = step % 10 == 0 ? query.least() : Long.MIN_VALUE;
                    while (commits.element() <= through) {
                        delays.add((Clock.SYSTEM.micros() - commits.remove()) / 1e6);
                    }
                }
            }
            Bench.report(
                    "complete: with checkpoints of 10 s, complete_through passes a commit after a median of %.1f s, and at most %.1f s",
                    Bench.quantile(delays, 0.5), Bench.quantile(delays, 1));
        }
    }

    /** Two jobs idle side by side. One has plain records, and so no complete_through. The other's connector ends a transaction every 10 s. */
    void idle() throws Exception {
        List<Process> jobs = new ArrayList<>();
        try {
            for (String format : List.of("json", "debezium-json")) {
                jobs.add(startIdleJob(format));
            }
            beat(Duration.ofMinutes(2));
            List<Duration> before = jobs.stream()
                    .map(job -> job.info().totalCpuDuration().orElseThrow())
                    .toList();
            // That is as long as a table's property may wait for its commit.
            Duration window = Duration.ofMinutes(5);
            beat(window);
            double[] cores = IntStream.range(0, 2)
                    .mapToDouble(index -> (double) jobs.get(index)
                                    .info()
                                    .totalCpuDuration()
                                    .orElseThrow()
                                    .minus(before.get(index))
                                    .toMillis()
                            / window.toMillis())
                    .toArray();
            bench.projectAt("debezium-json")
                    .annals("wait", "--through", Display.time(Clock.SYSTEM.micros() - 60_000_000), "--timeout", "0s")
                    .succeeded();
            Bench.report(
                    "idle: %d tables whose complete_through moves take %.1f%% of a core, %.2f times those that have none",
                    TABLES, 100 * cores[1], cores[1] / cores[0]);
        } finally {
            jobs.forEach(Processes::kill);
        }
    }

    private Process startIdleJob(String format) throws IOException {
        bench.kafka().createTopic(format + ".transaction", 1);
        for (int table = 0; table < TABLES; table++) {
            String topic = format + ".public.t" + table;
            bench.kafka().createTopic(topic, 1);
            bench.kafka()
                    .send(
                            topic,
                            List.of(
                                    "{\"id\": 1, \"op\": \"c\", \"after\": {\"id\": 1}, \"source\": {\"connector\": \"postgresql\", \"name\": \""
                                            + format + "\", \"lsn\": 1, \"ts_ms\": 1}}"));
        }
        Project project = bench.project(format, null);
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '" + bench.kafka().address() + "'}",
                "flink: {parallelism.default: 2}",
                "tables: {history.*: {topic: " + format + ".public.*, format: " + format
                        + ", columns: {id: INT}, key: [id]"
                        + (format.equals("json") ? ", time: $kafka.timestamp}}" : "}}"));
        return Processes.start(
                bench.annals(project, HEAP, "run"), project.folder().resolve("output"));
    }

    private void beat(Duration during) throws InterruptedException {
        for (long second = 0; second < during.toSeconds(); second += 10) {
            bench.kafka()
                    .send(
                            "debezium-json.transaction",
                            List.of("{\"status\": \"END\", \"ts_ms\": " + System.currentTimeMillis() + "}"));
            Thread.sleep(10_000);
        }
    }
}
