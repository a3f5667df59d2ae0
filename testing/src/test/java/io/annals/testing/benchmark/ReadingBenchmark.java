package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.Annals;
import io.annals.job.embedded.EmbeddedEngine;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.PipelineFile;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.iceberg.Snapshot;

/** Reading a history from Flink: its feed, temporal joins, and what was known. */
record ReadingBenchmark(Bench bench) {
    private static final String HEAP = "6g";
    private static final int CHANGES = 1000;
    private static final int COMMITS = 40;
    private static final int WARM_UP = 15;
    private static final int INTERVAL_MILLIS = 1000;
    private static final String COUNT = "count ";
    private static final AtomicLong ROWS = new AtomicLong();

    /** The seconds of CPU for a commit, with and without those of waiting, and the longest from a commit to its last row. */
    private record Followed(double cpu, double netCpu, double longestDelay, double medianDelay, double firstRead) {}

    void feed() throws Exception {
        Followed small = follow("feed-small", Bench.KEYS / 10, Bench.EVENTS / 10);
        Followed large = follow("feed-large", Bench.KEYS, Bench.EVENTS);
        Bench.report(
                "feed: from a commit to its last row, a median of %.2f and at most %.2f of the checkpoint interval; the first read of the table takes %.1f s",
                large.medianDelay * 1000 / INTERVAL_MILLIS,
                large.longestDelay * 1000 / INTERVAL_MILLIS,
                large.firstRead);
        Bench.report(
                "feed: a commit takes %.0f ms of CPU beyond that of waiting, %.2f times that at a tenth of the table (%.0f ms); with waiting, %.2f times",
                1000 * large.netCpu, large.netCpu / small.netCpu, 1000 * small.netCpu, large.cpu / small.cpu);
    }

    void join() throws Exception {
        Project project = filled("join", Bench.KEYS, Bench.EVENTS);
        SplittableRandom random = new SplittableRandom(5);
        Path files = Files.createDirectories(project.folder().resolve("facts"));
        for (int file = 0; file < 2; file++) {
            try (PrintWriter out = new PrintWriter(Files.newBufferedWriter(files.resolve(file + ".csv")))) {
                out.println("n,id,t");
                for (int n = file; n < Bench.EVENTS; n += 2) {
                    out.println(n + "," + random.nextInt(Bench.KEYS) + "," + Instant.ofEpochMilli(Events.millis(n)));
                }
            }
        }
        String facts =
                "CREATE TEMPORARY TABLE f (n INT, id BIGINT, t TIMESTAMP_LTZ(3)%s) WITH ('connector' = 'annals-files', 'path' = 'facts');";
        String sums = facts.formatted("")
                + "SELECT COUNT(*), COUNT(c.id), SUM(CAST(c.score AS BIGINT)) FROM f LEFT JOIN shop.customers ";
        String temporal = "FOR SYSTEM_TIME AS OF f.t AS c ON c.id = f.id";
        Set<String> answers = new HashSet<>();
        double[] seconds = bench.inTurns(
                () -> sql(project, sums + temporal, answers),
                () -> sql(
                        project,
                        sums + "c ON c.id = f.id AND c.valid_from <= f.t AND (c.valid_to IS NULL OR f.t < c.valid_to)",
                        answers));
        assertThat(answers).hasSize(1);
        Bench.report(
                "join: the temporal join takes %.1f s, %.2f times the range join's %.1f s; same sums",
                seconds[0], seconds[0] / seconds[1], seconds[1]);

        // The filter needs both sides, so every fact is joined.
        String some = "SET 'execution.runtime-mode' = 'streaming';"
                + facts.formatted(", WATERMARK FOR t AS t - INTERVAL '1' SECOND")
                + "SELECT f.n FROM f LEFT JOIN shop.customers " + temporal
                + " WHERE MOD(f.n + COALESCE(c.score / 1000000, 0), 100000) = 0";
        assertThat(project.status()
                        .get("shop.customers")
                        .get("complete_through")
                        .isNull())
                .isFalse();
        Path output = project.folder().resolve("joined");
        long start = System.nanoTime();
        Process streaming = Processes.start(bench.annals(project, HEAP, "sql", some, "--output", "csv"), output);
        try {
            while (Files.readAllLines(output).stream()
                            .filter(line -> line.startsWith("insert"))
                            .count()
                    < Bench.EVENTS / 100_000) {
                assertThat(streaming.waitFor(200, TimeUnit.MILLISECONDS))
                        .as("whether the join has ended")
                        .isFalse();
            }
        } finally {
            Processes.kill(streaming);
        }
        double streamed = (System.nanoTime() - start) / 1e9;
        Bench.report(
                "join: in streaming mode, %.1f s, %.1f times the range join's (one run)",
                streamed, streamed / seconds[1]);
    }

    void known() throws Exception {
        Project project = filled("known", Bench.KEYS, Bench.EVENTS);
        Set<String> answers = new HashSet<>();
        double[] seconds = bench.inTurns(
                () -> sql(
                        project,
                        "SELECT COUNT(*) FILTER (WHERE known_to IS NULL), COUNT(*), MAX(email) FROM shop.customers$known",
                        answers),
                () -> Bench.time(bench.annals(project, HEAP, "rebuild")));
        assertThat(answers).singleElement().asString().contains("\n" + Bench.versions(project) + ",");
        Bench.report(
                "known: a scan takes %.1f s, %.2f times a rebuild that finds no difference (%.1f s)",
                seconds[0], seconds[0] / seconds[1], seconds[1]);
    }

    /** A reader in a process of its own, with the settings that {@code annals sql} gives it. The arguments are the pipeline file and the number of versions that its table has. */
    public static void main(String[] args) throws Exception {
        long versions = Long.parseLong(args[1]);
        EmbeddedEngine engine = new EmbeddedEngine(Map.of());
        Configuration settings =
                FlinkSettings.streaming(engine.configuration(), PipelineFile.read(Path.of(args[0]), args[0], Map.of()));
        settings.setString(
                "execution.checkpointing.dir", "file://" + Path.of(args[0]).resolveSibling("reader"));
        StreamExecutionEnvironment flink = engine.environment(settings);
        Annals.with(Map.of("pipeline", args[0]))
                .read(flink)
                .map(
                        row -> {
                            long count = ROWS.incrementAndGet();
                            if (count >= versions && (count - versions) % (2 * CHANGES) == 0) {
                                System.out.println(COUNT + System.currentTimeMillis());
                            }
                            return 0;
                        },
                        Types.INT)
                .sinkTo(new DiscardingSink<>());
        flink.execute();
    }

    private Project filled(String name, int keys, int events) throws Exception {
        Project project = bench.project(
                name, bench.topic(name, out -> new Events(keys).emit(events, 0, out)), "defaults: {max-delay: 1m}");
        Bench.time(bench.annals(project, HEAP, "run", "--until-caught-up"));
        return project;
    }

    private double sql(Project project, String script, Set<String> answers) throws Exception {
        long start = System.nanoTime();
        answers.add(Processes.run(bench.annals(project, HEAP, "sql", script, "--output", "csv"))
                .succeeded()
                .out());
        return (System.nanoTime() - start) / 1e9;
    }

    /** Each commit changes keys from all over the table. Each change closes a version and opens one. */
    private Followed follow(String name, int keys, int events) throws Exception {
        Project project = bench.configure(
                filled(name, keys, events),
                name,
                "flink: {execution.checkpointing.interval: " + INTERVAL_MILLIS + " ms}");
        Set<Integer> seen = new HashSet<>();
        new Events(keys).emit(events, 0, event -> seen.add(event.id()));
        List<Integer> ids = new ArrayList<>(seen);
        Path output = project.folder().resolve("rows");
        long started = System.currentTimeMillis();
        Process reader = Processes.start(
                new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx2g",
                        "-cp",
                        System.getProperty("java.class.path"),
                        getClass().getName(),
                        project.folder().resolve(Project.FILE).toString(),
                        Long.toString(Bench.versions(project))),
                output);
        AutoCloseable killer = () -> Processes.kill(reader);
        double firstRead = (awaitRows(output, 1) - started) / 1e3;
        AutoCloseable job = bench.job(project, HEAP);
        try (killer;
                job) {
            List<Double> delays = new ArrayList<>();
            long cpuBefore = 0;
            long from = 0;
            for (int commit = 0; commit < WARM_UP + COMMITS; commit++) {
                if (commit == WARM_UP) {
                    delays.clear();
                    cpuBefore = cpuNanos(reader);
                    from = System.nanoTime();
                }
                Collections.shuffle(ids);
                int revision = 1000 + commit;
                long millis = Events.millis(events + commit);
                bench.append(
                        name,
                        out -> ids.subList(0, CHANGES).forEach(id -> out.accept(Events.event(id, revision, millis))));
                delays.add((awaitRows(output, commit + 2) - lastCommit(project)) / 1e3);
            }
            long busy = cpuNanos(reader) - cpuBefore;
            Thread.sleep((System.nanoTime() - from) / 1_000_000);
            long idle = cpuNanos(reader) - cpuBefore - busy;
            return new Followed(
                    busy / 1e9 / COMMITS,
                    (busy - idle) / 1e9 / COMMITS,
                    Collections.max(delays),
                    Bench.quantile(delays, 0.5),
                    firstRead);
        }
    }

    /** When the reader had had so many batches of rows, of which the table is the first. */
    private static long awaitRows(Path output, int batches) throws Exception {
        Rig.await("the reader", () -> times(output).size() >= batches);
        return times(output).get(batches - 1);
    }

    private static List<Long> times(Path output) throws Exception {
        return Files.readAllLines(output).stream()
                .filter(line -> line.matches(COUNT + "\\d{13}"))
                .map(line -> Long.valueOf(line.substring(COUNT.length())))
                .toList();
    }

    private static long lastCommit(Project project) {
        return project.look(
                tables -> StreamSupport.stream(tables.history().snapshots().spliterator(), false)
                        .filter(snapshot -> !snapshot.operation().equals("replace")
                                && snapshot.summary().containsKey("added-records"))
                        .mapToLong(Snapshot::timestampMillis)
                        .max()
                        .orElseThrow());
    }

    private static long cpuNanos(Process process) {
        return process.info().totalCpuDuration().orElseThrow().toNanos();
    }
}
