package io.annals.testing.benchmark;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.store.data.DataFileReader;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Tables;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.catalog.TableIdentifier;

/** Runs Annals and its peers one after the other, checks that they agree, and prints ratios. See testing/benchmark. */
public final class Benchmark {
    private static final String HEAP = "6g";
    private static final String IN_ORDER = "in-order";
    private static final String[] CATCH_UP = {"--until-caught-up"};

    /** The operations of the commits that are not maintenance. */
    private static final String CHANGES = "overwrite|append";

    private interface Part {
        void run() throws Exception;
    }

    private final Bench bench;

    /** Where the events in order are run. It keeps its full table for the parts after. */
    private final Project kept;

    private final Map<String, Part> parts = new LinkedHashMap<>();
    private final Map<String, List<String>> merges = new HashMap<>();

    private long pauseMillis = 620;

    private Benchmark(Bench bench) {
        this.bench = bench;
        kept = bench.projectAt(IN_ORDER);
        ExtractBenchmark extracts = new ExtractBenchmark(bench);
        parts.put("run", this::againstMerge);
        parts.put("load", this::load);
        parts.put("debezium", new DebeziumBenchmark(bench, this::events)::run);
        parts.put("queries", new QueryBenchmark(bench)::run);
        parts.put("page", this::page);
        parts.put("late", this::late);
        parts.put("shapes", this::shapes);
        parts.put("expressions", new ExpressionBenchmark(bench, this::events)::run);
        parts.put("commit", () -> CommitBenchmark.run(bench));
        parts.put("partitions", this::partitions);
        parts.put("cpu", new ScaleBenchmark(bench, this::events)::embedded);
        parts.put("cluster", new ScaleBenchmark(bench, this::events)::onTaskManagers);
        CorrectionBenchmark numbers = new CorrectionBenchmark(bench, Events.Keys.NUMBERS);
        parts.put("large", () -> large(numbers));
        parts.put("hot-key", this::hotKey);
        parts.put("sizes", this::sizes);
        YearsBenchmark years = new YearsBenchmark(bench);
        parts.put("tenfold", years::tenfold);
        parts.put("short-lived", years::shortLived);
        parts.put("expire", years::expire);
        parts.put("retention", years::retention);
        // These two come after all that need the topic and the table as 'run' leaves them.
        parts.put("latency", this::latency);
        parts.put("scan", this::scan);
        parts.put("past", numbers::past);
        for (Events.Keys keys : Events.Keys.values()) {
            CorrectionBenchmark corrections =
                    keys == Events.Keys.NUMBERS ? numbers : new CorrectionBenchmark(bench, keys);
            parts.put("corrections" + keys.suffix, corrections::atRest);
            parts.put("beside" + keys.suffix, corrections::besideAJob);
            parts.put("large-corrections" + keys.suffix, corrections::large);
        }
        parts.put("erasures", numbers::afterManyErasures);
        parts.put("database", new DatabaseBenchmark(bench)::run);
        parts.put("source", new SourceBenchmark(bench)::read);
        parts.put("complete", new SourceBenchmark(bench)::latency);
        parts.put("idle", new SourceBenchmark(bench)::idle);
        parts.put("feed", new ReadingBenchmark(bench)::feed);
        parts.put("join", new ReadingBenchmark(bench)::join);
        parts.put("known", new ReadingBenchmark(bench)::known);
        parts.put("extracts", extracts::daily);
        parts.put("many-extracts", extracts::many);
        parts.put("large-extract", extracts::large);
    }

    /** The arguments are the checkout's root, and the parts to run, or none for all. */
    public static void main(String[] args) throws Exception {
        boolean known;
        try (Bench bench = new Bench(
                Path.of(args[0]), Files.createTempDirectory("annals-benchmark"), Integer.getInteger("rounds", 3))) {
            known = new Benchmark(bench).run(new HashSet<>(List.of(args).subList(1, args.length)));
        }
        System.exit(known ? 0 : 2);
    }

    private boolean run(Set<String> wanted) throws Exception {
        if (!parts.keySet().containsAll(wanted)) {
            System.err.println("Name any of these parts, or none for all: " + String.join(" ", parts.keySet()));
            return false;
        }
        if (wanted.contains("scan")) {
            wanted.add("latency");
        }
        // The first run and the first query after a build save their classes, which is no part of any figure.
        String one = bench.topic("warm-up", out -> new Events(1).emit(1, 0, out));
        catchUp("warm-up", one, HEAP);
        Bench.time(bench.annals(
                bench.projectAt("warm-up"), HEAP, "sql", "SELECT city, COUNT(*) FROM shop.customers GROUP BY city"));
        Bench.report("%d cores; medians of %d", Runtime.getRuntime().availableProcessors(), bench.rounds);
        for (Map.Entry<String, Part> part : parts.entrySet()) {
            if (wanted.isEmpty() || wanted.contains(part.getKey())) {
                System.err.println("Measuring " + part.getKey());
                part.getValue().run();
            }
        }
        return true;
    }

    private String events() {
        return bench.topic(IN_ORDER, out -> new Events(Bench.KEYS).emit(Bench.EVENTS, 0, out));
    }

    /** Catches up on a topic, in a new project of the given name. */
    private double catchUp(String name, String topic, String heap) throws Exception {
        return Bench.time(bench.annals(bench.project(name, topic), heap, "run", CATCH_UP));
    }

    private double runInOrder() throws Exception {
        return catchUp(IN_ORDER, events(), HEAP);
    }

    private double merge() throws Exception {
        return bench.peer(merges, "spark", "SparkHistory", "merge");
    }

    private long versions(String project) {
        return Bench.versions(bench.projectAt(project));
    }

    private void againstMerge() throws Exception {
        double[] seconds = bench.inTurns(this::runInOrder, this::runWithTenCommits, this::merge);
        assertThat(merges.get("checksum"))
                .containsOnly(Bench.checksum(kept))
                .containsOnly(Bench.checksum(bench.projectAt("often")));
        Bench.report(
                "run: %.1f s, %,.0f events/s, %.2f times as fast as Spark's MERGE (%.1f s), with %d commits; same checksum",
                seconds[0], Bench.EVENTS / seconds[0], seconds[2] / seconds[0], seconds[2], commits(IN_ORDER, CHANGES));
        Bench.report(
                "run: with 10 or 11 commits, against Spark's ten, it takes %.1f s and is %.2f times as fast",
                seconds[1], seconds[2] / seconds[1]);
    }

    /** Annals commits by the clock, so this looks for the pause between checkpoints that gives it Spark's number of commits, or one more. */
    private double runWithTenCommits() throws Exception {
        for (int attempt = 0; attempt < 10; attempt++) {
            String pause = pauseMillis + " ms";
            Project project = bench.project(
                    "often",
                    events(),
                    "flink: {execution.checkpointing.interval: " + pause
                            + ", execution.checkpointing.interval-during-backlog: " + pause
                            + ", execution.checkpointing.min-pause: " + pause + "}");
            double seconds = Bench.time(bench.annals(project, HEAP, "run", CATCH_UP));
            long commits = commits("often", CHANGES);
            if (commits == 10 || commits == 11) {
                return seconds;
            }
            pauseMillis = Math.round(pauseMillis * commits / 10.5);
        }
        throw new AssertionError("No pause gives ten commits");
    }

    private long commits(String project, String operations) {
        return bench.projectAt(project)
                .look(tables -> StreamSupport.stream(
                                tables.history().snapshots().spliterator(), false)
                        .filter(snapshot -> snapshot.operation().matches(operations))
                        .count());
    }

    /** For the partitions, the same events are spread over three years. */
    private void shapes() throws Exception {
        String uuids = bench.topic(
                "uuids",
                out -> new Events(Bench.KEYS).emit(Bench.EVENTS, 0, event -> out.accept(Events.Keys.UUIDS.of(event))));
        String years =
                bench.topic("years", out -> Events.overThreeYears(Bench.KEYS).emit(Bench.EVENTS, 0, out));
        double[] seconds = bench.inTurns(
                () -> catchUp("uuids", uuids, "id: BIGINT", "id: STRING"),
                () -> catchUp("years", years, "time: ts", "time: ts, partition-by: [month(valid_from)]"),
                this::runInOrder);
        assertThat(List.of(versions("uuids"), versions("years"))).containsOnly(versions(IN_ORDER));
        Bench.report(
                "shapes: with random UUIDs as keys, %.0f%% of the rate; partitioned by month, %.0f%%",
                100 * seconds[2] / seconds[0], 100 * seconds[2] / seconds[1]);
    }

    private double catchUp(String name, String topic, String setting, String other) throws Exception {
        Project project = bench.project(name, topic);
        project.write(
                Project.FILE,
                Files.readString(project.folder().resolve(Project.FILE)).replace(setting, other));
        return Bench.time(bench.annals(project, HEAP, "run", CATCH_UP));
    }

    /** Each day has two keys, so closing one leaves half of its file dead. */
    private void partitions() throws Exception {
        Project project = bench.projectAt("partitions")
                .table("columns: {id: INT, v: INT}, key: [id], time: at, partition-by: [day(valid_from)]");
        LocalDate first = LocalDate.of(2015, 1, 1);
        String past = project.write(
                "past.csv",
                "id,v,at",
                IntStream.range(0, 7300)
                        .mapToObj(id -> id + ",0," + first.plusDays(id / 2))
                        .collect(joining("\n")));
        String changes = project.write(
                "changes.csv",
                "id,v,at",
                IntStream.range(0, 1500)
                        .mapToObj(n -> 4 * n + ",1," + first.plusDays(3650))
                        .collect(joining("\n")));
        Bench.time(bench.annals(project, HEAP, "load", past));
        double seconds = Bench.time(bench.annals(project, HEAP, "load", changes));
        assertThat(versions("partitions")).isEqualTo(7300 + 1500);
        Bench.report(
                "partitions: 1,500 rows into 3,650 daily partitions take %.1f s, and %d commits of compaction (one run)",
                seconds, commits("partitions", "replace"));
    }

    private void load() throws Exception {
        String files = bench.files().resolve("events").toString();
        Path one = bench.folder.resolve("all.jsonl");
        try (OutputStream out = Files.newOutputStream(one)) {
            for (File file : Stream.of(new File(files).listFiles()).sorted().toList()) {
                Files.copy(file.toPath(), out);
            }
        }
        Map<String, List<String>> peers = new HashMap<>();
        double[] seconds = bench.inTurns(
                () -> Bench.time(bench.annals(bench.project("load", null), HEAP, "load", files)),
                () -> bench.peer(peers, "spark", "SparkHistory", "window"),
                () -> bench.peer(peers, "duckdb", "DuckHistory"),
                () -> Bench.time(bench.annals(bench.project("load-one", null), HEAP, "load", one.toString())));
        assertThat(peers.get("checksum"))
                .containsOnly(Bench.checksum(bench.projectAt("load")))
                .containsOnly(Bench.checksum(bench.projectAt("load-one")));
        Bench.report("load: from one file, %.1f s, %.1f times DuckDB's", seconds[3], seconds[3] / seconds[2]);
        Bench.report(
                "load: %.1f s, %.2f times Spark's window query (%.1f s), %.1f times DuckDB's (%.1f s); same checksum",
                seconds[0], seconds[0] / seconds[1], seconds[1], seconds[0] / seconds[2], seconds[2]);
    }

    private void page() throws Exception {
        runInOrder();
        runWithTenCommits();
        new PageBenchmark(bench).run(kept, bench.projectAt("often"));
    }

    private void late() throws Exception {
        String topic = bench.topic("late", out -> new Events(Bench.KEYS).emit(Bench.EVENTS, 0.1, out));
        double[] seconds = bench.inTurns(() -> catchUp("late", topic, HEAP), this::runInOrder);
        assertThat(Bench.checksum(bench.projectAt("late"))).isEqualTo(Bench.checksum(kept));
        Bench.report(
                "late: %.1f s, %.0f%% of the rate in order; same checksum", seconds[0], 100 * seconds[1] / seconds[0]);
    }

    private void large(CorrectionBenchmark table) throws Exception {
        double[] seconds = bench.inTurns(table::fillLarge, this::runInOrder);
        Bench.report(
                "large: %.1f s in a 4 GiB heap, %.0f%% of the rate", seconds[0], 100 * 10 * seconds[1] / seconds[0]);
    }

    private void hotKey() throws Exception {
        double[] seconds = new double[3];
        int[] counts = {1, 300_000, 1_200_000};
        for (int i = 0; i < counts.length; i++) {
            int count = counts[i];
            String topic = bench.topic(
                    "hot-" + count,
                    out -> IntStream.range(0, count).forEach(n -> out.accept(Events.event(1, n, 1000L * (count - n)))));
            seconds[i] = bench.median(() -> catchUp("hot", topic, HEAP));
            assertThat(versions("hot")).isEqualTo(count);
        }
        Bench.report(
                "hot-key: past a start-up of %.1f s, 300,000 changes newest first take %.1f s, and four times as many %.1f times that",
                seconds[0], seconds[1] - seconds[0], (seconds[2] - seconds[0]) / (seconds[1] - seconds[0]));
    }

    private void sizes() throws Exception {
        runInOrder();
        double resume = bench.median(() -> Bench.time(bench.annals(kept, HEAP, "run", CATCH_UP)));
        try (Tables tables = kept.tables()) {
            long journal =
                    Long.parseLong(tables.journal().currentSnapshot().summary().get("total-files-size"));
            long before = usedHeap();
            List<DataFile> listed = Stream.generate(() -> DataFileReader.plan(tables.journal()))
                    .limit(5000)
                    .flatMap(List::stream)
                    .map(FileScanTask::file)
                    .toList();
            Bench.report(
                    "sizes: the journal has %.1f bytes a change, and each of its files takes %,d bytes of heap; a start from a checkpoint takes %.1f s",
                    (double) journal / Bench.EVENTS, (usedHeap() - before) / listed.size(), resume);
        }
    }

    private static long usedHeap() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }

    private void latency() throws Exception {
        if (!Files.exists(kept.folder().resolve(Project.FILE))) {
            runInOrder();
        }
        if (merges.isEmpty()) {
            merge();
        }
        double batch = Bench.median(merges.get("batch"));
        bench.configure(kept, events(), "flink: {execution.checkpointing.interval: 1 s}");
        Events events = new Events(Bench.KEYS);
        events.emit(Bench.EVENTS, 0, sent -> {});

        List<Double> medians = new ArrayList<>();
        double p95 = bench.median(() -> {
            AutoCloseable job = bench.job(kept, HEAP);
            try (job;
                    LatencyProbe probe = new LatencyProbe(bench, kept.tables(), events(), events::next)) {
                probe.awaitSteady();
                long from = System.currentTimeMillis();
                Thread.sleep(Duration.ofMinutes(5).toMillis());
                List<Double> delays = probe.delays(from, System.currentTimeMillis());
                medians.add(Bench.quantile(delays, 0.5));
                return Bench.quantile(delays, 0.95);
            }
        });
        Bench.report(
                "latency: median %.2f s, p95 %.2f s, which is %.2f of Spark's %.2f s for one batch",
                Bench.quantile(medians, 0.5), p95, p95 / batch, batch);
    }

    /** The table as the job has left it, and after 'annals maintain', against one that a rebuild has just written. */
    private void scan() throws Exception {
        Set<String> counts = new HashSet<>();
        Bench.Timed left = scanOfNow("left", counts);
        Bench.time(bench.annals(kept, HEAP, "maintain"));
        Bench.Timed maintained = scanOfNow("maintained", counts);
        kept.pipeline().catalog().open().dropTable(TableIdentifier.parse("shop.customers"), false);
        Bench.time(bench.annals(kept, HEAP, "rebuild"));
        // Scans are short, so it takes more of them to get past the noise.
        double[] seconds = Bench.inTurns(5 * bench.rounds, left, maintained, scanOfNow("fresh", counts));
        assertThat(counts).as("rows read").hasSize(1);
        Bench.report(
                "scan: PyIceberg reads a fresh copy in %.2f s; the table as the job left it takes %.2f times that, and after 'maintain' %.2f times",
                seconds[2], seconds[0] / seconds[2], seconds[1] / seconds[2]);
    }

    /** A scan of the history as it is now, whatever is committed later. It notes how many rows it reads. */
    private Bench.Timed scanOfNow(String name, Set<String> counts) throws IOException {
        String current = kept.look(tables ->
                ((HasTableOperations) tables.history()).operations().current().metadataFileLocation());
        ProcessBuilder python = new ProcessBuilder(
                bench.root.resolve("testing/target/tools/python/bin/python").toString(),
                bench.root.resolve("testing/peers/python/read_table.py").toString(),
                Files.copy(Path.of(current), kept.folder().resolve(name + ".metadata.json"))
                        .toString(),
                "--time");
        return () -> {
            String[] printed = Processes.run(python).succeeded().out().split(" ", 2);
            counts.add(printed[1]);
            return Double.parseDouble(printed[0]);
        };
    }
}
