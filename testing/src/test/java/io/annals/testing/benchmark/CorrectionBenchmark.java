package io.annals.testing.benchmark;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.pipeline.Pipeline;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Tables;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.ArrayUtils;

/** What corrections cost on a large table: against the same on one of 1,000 events, and against a rebuild. */
final class CorrectionBenchmark {
    private static final String HEAP = "4g";
    private static final int ERASED_KEYS = 10_000;
    private static final int MOST_ERASED_KEYS = 1_000_000;
    private static final int SPAN_KEYS = 3000;
    private static final Duration PERIOD = Duration.ofSeconds(60);

    private final Bench bench;
    private final Events.Keys keys;
    private final Map<Integer, Table> tables = new HashMap<>();
    private String heap = HEAP;

    CorrectionBenchmark(Bench bench, Events.Keys keys) {
        this.bench = bench;
        this.keys = keys;
    }

    /** A table that a job has filled. Each correction is a change of another key, which is loaded and then retracted. */
    private final class Table {
        final Project project;
        final String topic;
        final Events events;
        final int keyCount;
        final double filledIn;
        final SplittableRandom random = new SplittableRandom(6);
        Events.Event change;
        int loads;
        int erasures;
        int spans;
        boolean scoreIsText;

        Table(int size) throws Exception {
            keyCount = size / 5;
            events = new Events(keyCount);
            topic = bench.topic(
                    "corrected-" + size + keys.suffix,
                    out -> events.emit(size, 0, event -> out.accept(keys.of(event))));
            project = bench.projectAt(topic);
            configure("", "");
            filledIn = start();
        }

        void configure(String flink, String otherTable) {
            scoreIsText = false;
            project.write(
                    Project.FILE,
                    "kafka: {bootstrap.servers: '" + bench.kafka().address() + "'}",
                    "flink: {" + flink + "}",
                    "defaults: {" + keys.columns() + ", time: ts}",
                    "tables: {shop.customers: {topic: " + topic + "}, " + otherTable + "}");
        }

        double start() throws Exception {
            return Bench.time(bench.annals(project, HEAP, "run", "--until-caught-up"));
        }

        /** Keys in the upper half are never erased. Each change is the earliest so far, and so opens a version. */
        double load() throws Exception {
            int id = keyCount / 2 + random.nextInt(keyCount / 2);
            change = keys.of(Events.event(id, 1000 + loads, 1_000_000 - loads++));
            return time(" 1 opened", "load", project.write("fix.jsonl", change.json()));
        }

        double why() throws Exception {
            return time("", "show", "--key", key(), "--why");
        }

        double retract() throws Exception {
            return time(
                    " 1 removed",
                    "retract",
                    "--key",
                    key(),
                    "--at",
                    Instant.ofEpochMilli(change.millis()).toString());
        }

        /** Another stretch of the stream each time, with about as many keys as events. */
        double retractSpan() throws Exception {
            long from = Events.millis(Bench.EVENTS / 2 + spans++ * SPAN_KEYS);
            long to = Events.millis(Bench.EVENTS / 2 + spans * SPAN_KEYS);
            // Erasures of an earlier part may have taken a few of the changes.
            return time(
                    "This is retraction",
                    "retract",
                    "--between",
                    Instant.ofEpochMilli(from).toString(),
                    Instant.ofEpochMilli(to).toString());
        }

        /** The score becomes text, or a number again. Other tables keep the columns that they have. */
        double migrate() throws Exception {
            scoreIsText = !scoreIsText;
            String file = Files.readString(project.folder().resolve(Project.FILE));
            String own = scoreIsText ? keys.columns().replace("score: INT", "score: STRING") + ", " : "";
            project.write(Project.FILE, file.replaceFirst("(shop.customers: \\{).*?(topic:)", "$1" + own + "$2"));
            return time("converts score", "migrate", "--yes");
        }

        void restoreTypes() throws Exception {
            if (scoreIsText) {
                migrate();
            }
        }

        /** Keys from all over the lower half, and others each time. */
        double erase() throws Exception {
            int first = erasures++;
            String file = project.write(
                    "keys.csv",
                    "id",
                    IntStream.range(0, ERASED_KEYS)
                            .mapToObj(n -> keys.text(n * (keyCount / 2 / ERASED_KEYS) + first))
                            .collect(joining("\n")));
            return time("of 10,000 given", "erase", "--keys-from", file, "--yes");
        }

        double time(String says, String command, String... options) throws Exception {
            long start = System.nanoTime();
            Processes.run(bench.annals(project, heap, command, ArrayUtils.addAll(options, "--table", "shop.customers")))
                    .ended(0, says);
            return (System.nanoTime() - start) / 1e9;
        }

        private String key() {
            return "id=" + keys.text(change.id());
        }
    }

    private Table table(int size) throws Exception {
        if (!tables.containsKey(size)) {
            tables.put(size, new Table(size));
        }
        return tables.get(size);
    }

    /** The seconds that a job takes to fill the table of ten times the size. It stays for {@link #large}. */
    double fillLarge() throws Exception {
        Table earlier = tables.get(10 * Bench.EVENTS);
        if (earlier == null) {
            Table large = table(10 * Bench.EVENTS);
            assertThat(Bench.versions(large.project)).isEqualTo(large.events.versions());
            return large.filledIn;
        }
        FileUtils.cleanDirectory(earlier.project.folder().toFile());
        earlier.configure("", "");
        return earlier.start();
    }

    void atRest() throws Exception {
        Table small = table(1000);
        Table full = table(Bench.EVENTS);
        double[] tiny = bench.inTurns(small::load, () -> small.time("", "show"));
        Bench.report(
                "corrections%s: a small load takes %.2f s, %.2f times show", keys.suffix, tiny[0], tiny[0] / tiny[1]);
        compare("corrections", full);
        double[] whole = bench.inTurns(full::erase, () -> full.time("already agrees", "rebuild"));
        Bench.report(
                "corrections%s: erasing 10,000 keys takes %.1f s, %.2f times a rebuild (%.1f s)",
                keys.suffix, whole[0], whole[0] / whole[1], whole[1]);
    }

    /** Spans and migrations, at rest. */
    void past() throws Exception {
        Table full = table(Bench.EVENTS);
        double[] retractions = bench.inTurns(full::retractSpan, () -> {
            full.load();
            return full.retract();
        });
        Bench.report(
                "past: retracting a span over 3,000 keys takes %.1f s, %.2f times one key's retraction",
                retractions[0], retractions[0] / retractions[1]);
        double[] whole = bench.inTurns(full::migrate, () -> full.time("already agrees", "rebuild"));
        full.restoreTypes();
        Bench.report(
                "past: migrating one column's type takes %.1f s, %.2f times a rebuild (%.1f s)",
                whole[0], whole[0] / whole[1], whole[1]);
    }

    /** Of two small tables, one has had as many keys erased as one command takes. */
    void afterManyErasures() throws Exception {
        Table plain = new Table(2000);
        Table erased = new Table(2005);
        String file = erased.project.write(
                "keys.csv",
                "id",
                IntStream.range(0, MOST_ERASED_KEYS)
                        .mapToObj(n -> keys.text(10_000 + n))
                        .collect(joining("\n")));
        erased.time("of the keys", "erase", "--keys-from", file, "--yes");
        heap = "1g";
        double[] seconds = bench.inTurns(erased::load, plain::load);
        bench.kafka()
                .send(
                        erased.topic,
                        List.of(
                                keys.of(Events.event(10_000, 1, 1)).json(),
                                keys.of(Events.event(1, 1, 1)).json()));
        Processes.run(bench.annals(erased.project, heap, "run", "--until-caught-up"))
                .ended(0, "1 change", "1 of erased keys");
        heap = HEAP;
        Bench.report(
                "erasures: in a heap of 1 GiB, after 1,000,000 erasures a one-row load takes %.2f s, %.2f times as long as with none",
                seconds[0], seconds[0] / seconds[1]);
    }

    void large() throws Exception {
        Table large = table(10 * Bench.EVENTS);
        compare("large-corrections", large);
        if (keys == Events.Keys.NUMBERS) {
            Table full = table(Bench.EVENTS);
            double[] seconds = Bench.inTurns(1, large::migrate, full::migrate);
            full.restoreTypes();
            Bench.report(
                    "large-corrections: in the same heap, a migration takes %.0f s, %.1f times that on a tenth of the table (one run)",
                    seconds[0], seconds[0] / seconds[1]);
        }
        bench.delete(large.topic);
        FileUtils.deleteDirectory(large.project.folder().toFile());
    }

    private void compare(String part, Table table) throws Exception {
        Table small = table(1000);
        double[] seconds = bench.inTurns(
                table::load,
                small::load,
                table::why,
                small::why,
                table::retract,
                small::retract,
                table::start,
                small::start);
        List<String> names = List.of("load", "show --why", "retract", "the start after them");
        for (int i = 0; i < names.size(); i++) {
            Bench.report(
                    "%s%s: %s takes %.2f s, %.2f times that on 1,000 events",
                    part, keys.suffix, names.get(i), seconds[2 * i], seconds[2 * i] / seconds[2 * i + 1]);
        }
    }

    /** Periods with and without commands take turns. A pause is the longest that a record of the corrected table has waited. */
    void besideAJob() throws Exception {
        Table full = table(Bench.EVENTS);
        Events others = new Events(Bench.KEYS);
        String otherTopic =
                bench.topic("other" + keys.suffix, out -> others.emit(1000, 0, event -> out.accept(keys.of(event))));
        full.configure("execution.checkpointing.interval: 1 s", "shop.other: {topic: " + otherTopic + "}");
        full.start();
        Pipeline pipeline = full.project.pipeline();
        AutoCloseable job = bench.job(full.project, HEAP);
        try (job;
                LatencyProbe corrected =
                        new LatencyProbe(bench, full.project.tables(), full.topic, () -> keys.of(full.events.next()));
                LatencyProbe other = new LatencyProbe(
                        bench,
                        new Tables(pipeline.locate(pipeline.tables().get(1))),
                        otherTopic,
                        () -> keys.of(others.next()))) {
            corrected.awaitSteady();
            List<Double> pauses = new ArrayList<>();
            double[] p95 = bench.inTurns(
                    () -> Bench.quantile(
                            during(other, () -> {
                                Thread.sleep(PERIOD.toMillis());
                                return 0;
                            }),
                            0.95),
                    () -> Bench.quantile(
                            during(other, () -> {
                                for (Bench.Timed command : List.<Bench.Timed>of(full::load, full::retract)) {
                                    pauses.add(Collections.max(during(corrected, command)));
                                }
                                return full.why();
                            }),
                            0.95));
            Bench.report(
                    "beside%s: during commands the other table's p95 is %.2f s, %.2f times its usual; the corrected one pauses for %.1f s",
                    keys.suffix, p95[1], p95[1] / p95[0], Bench.quantile(pauses, 0.5));
            Bench.report(
                    "beside%s: erasing 10,000 keys pauses it for %.1f s (one run)",
                    keys.suffix, Collections.max(during(corrected, full::erase)));
            double span = Bench.quantile(during(other, full::retractSpan), 0.95);
            // The job's own file is older from here on, so it parks the corrected table.
            double migration = Bench.quantile(during(other, full::migrate), 0.95);
            Bench.report(
                    "beside%s: the other table's p95 is %.2f times its usual during a span's retraction, and %.2f times during a migration (one run)",
                    keys.suffix, span / p95[0], migration / p95[0]);
        }
        full.restoreTypes();
        assertThat(full.project.folder().resolve("output")).content().doesNotContain("The job failed");
    }

    private static List<Double> during(LatencyProbe probe, Bench.Timed work) throws Exception {
        long from = System.currentTimeMillis();
        work.seconds();
        return probe.delays(from, System.currentTimeMillis());
    }
}
