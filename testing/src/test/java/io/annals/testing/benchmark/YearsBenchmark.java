package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Words;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Tables;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.iceberg.Table;

/** What grows when a table is kept for a long time, and what does not. Each figure is of one run. */
record YearsBenchmark(Bench bench) {

    private static final String HEAP = "6g";
    private static final String EACH_SECOND = "flink: {execution.checkpointing.interval: 1 s}";
    private static final Duration DAY = Duration.ofDays(1);
    private static final Duration PERIOD = Duration.ofMinutes(1);
    private static final int ALIVE = 100_000;

    /** The events of 'run' and nine times as many more, on the same keys. Each tenth is a run of its own, which goes on from the last. */
    void tenfold() throws Exception {
        Events events = new Events(Bench.KEYS);
        String topic = bench.topic("tenfold", out -> events.emit(Bench.EVENTS, 0, out));
        Project small = bench.project("onefold", topic);
        catchUp(small);
        long smallState = stateBytes(small);
        double smallStart = startWithNoState(small);

        Project large = bench.project("tenfold", topic);
        List<Double> seconds = new ArrayList<>(List.of(catchUp(large)));
        while (seconds.size() < 10) {
            bench.append(topic, out -> events.emit(Bench.EVENTS, 0, out));
            seconds.add(catchUp(large));
        }
        System.err.println("seconds: " + seconds);
        assertThat(Bench.versions(large)).isEqualTo(events.versions());
        Bench.report(
                "tenfold: state has %.0f bytes a key, %.2f times the small run's; the last tenth takes %.1f s, at %.0f%% of the first's rate",
                (double) stateBytes(large) / Bench.KEYS,
                (double) stateBytes(large) / smallState,
                seconds.get(9),
                100 * seconds.get(0) / seconds.get(9));
        Bench.report(
                "tenfold: the history has %.1f bytes a version",
                (double) bytes(large, Tables::history) / events.versions());

        changesOfAnyAge(large, topic, events);
        double start = startWithNoState(bench.configure(large, topic));
        Bench.report(
                "tenfold: a start with no state takes %.1f s, %.2f times the small run's", start, start / smallStart);
        bench.delete(topic);
        FileUtils.deleteDirectory(large.folder().toFile());
    }

    /** Periods with and without such changes take turns. A period ends when the history has all its changes. */
    private void changesOfAnyAge(Project project, String topic, Events events) throws Exception {
        AtomicBoolean anyAge = new AtomicBoolean();
        SplittableRandom random = new SplittableRandom(7);
        Supplier<Events.Event> next =
                () -> anyAge.get() && random.nextInt(100) == 0 ? events.ofAnyAge() : events.next();
        AutoCloseable job = bench.job(bench.configure(project, topic, EACH_SECOND), HEAP);
        try (job;
                LatencyProbe probe = new LatencyProbe(bench, project.tables(), topic, next)) {
            probe.awaitSteady();
            List<Double> longest = new ArrayList<>();
            Bench.Timed period = () -> {
                long from = System.currentTimeMillis();
                Thread.sleep(PERIOD.toMillis());
                anyAge.set(false);
                List<Double> delays = probe.delays(from, System.currentTimeMillis());
                longest.add(Collections.max(delays));
                return Bench.quantile(delays, 0.95);
            };
            Bench.Timed withOldOnes = () -> {
                anyAge.set(true);
                return period.seconds();
            };
            // The first change of an old version in each history file builds that file's index.
            Bench.report("tenfold: in the first minute with changes of any age, p95 is %.2f s", withOldOnes.seconds());
            longest.clear();
            double[] p95 = Bench.inTurns(3, period, withOldOnes);
            Bench.report(
                    "tenfold: with 1%% of the changes of any age, p95 is %.2f s, %.2f times its usual; the slowest change takes %.0f s; %s misses",
                    p95[1],
                    p95[1] / p95[0],
                    Collections.max(longest),
                    project.status().get("shop.customers").get("misses"));
        }
    }

    /** Each new key ends the oldest one that is alive. */
    void shortLived() throws Exception {
        List<Long> bytes = new ArrayList<>();
        for (int keys : List.of(5 * ALIVE, 50 * ALIVE)) {
            String topic = bench.topic(
                    "short-lived-" + keys,
                    out -> IntStream.range(0, keys).forEach(id -> {
                        out.accept(Events.event(id, 1, Events.millis(id)));
                        if (id >= ALIVE) {
                            out.accept(Events.delete(id - ALIVE, Events.millis(id)));
                        }
                    }));
            Project project = bench.project("short-lived", topic, Events.DELETES);
            catchUp(project);
            assertThat(Bench.versions(project)).isEqualTo(keys);
            bytes.add(stateBytes(project));
            bench.delete(topic);
        }
        Bench.report(
                "short-lived: state has %.0f bytes a live key, %.2f times that after a tenth of the keys",
                (double) bytes.get(1) / ALIVE, (double) bytes.get(1) / bytes.get(0));
    }

    /** A table of one year loses its first day, and one of two years its first year, so that nearly every key has a baseline. Both then lose a day at a time. */
    void expire() throws Exception {
        for (long years = 1; years <= 2; years++) {
            long count = years * Bench.EVENTS;
            Events events = Events.spaced(Bench.KEYS, DAY.multipliedBy(365).dividedBy(Bench.EVENTS), count);
            String topic = bench.topic("years-" + years, out -> events.emit(count, 0, out));
            Project project = bench.project("expire", topic);
            catchUp(project);
            Iterator<Instant> cutOffs = Stream.iterate(events.now().minus(DAY.multipliedBy(364)), day -> day.plus(DAY))
                    .iterator();
            Bench.Timed expiry = () -> Bench.time(bench.annals(
                    project, HEAP, "expire", "--yes", "--before", cutOffs.next().toString()));
            double first = expiry.seconds();
            List<Double> days = new ArrayList<>();
            while (days.size() < 10) {
                days.add(expiry.seconds());
            }
            System.err.println("seconds: " + days);
            double rebuild = bench.median(() -> Bench.time(bench.annals(project, HEAP, "rebuild")));
            double mean =
                    days.stream().mapToDouble(Double::doubleValue).average().orElseThrow();
            Bench.report(
                    "expire: of %s, the first expiry takes %.1f s, and each of ten further days %.1f s, %.2f of a rebuild (%.1f s)",
                    Words.count(years, "year"), first, mean, mean / rebuild, rebuild);
            bench.delete(topic);
        }
    }

    /**
     * A year of 5,000 events a day on 20,000 keys, and of 500 keys a day that last for a week. The clock cannot be hurried, so after
     * each day a command sets the cut-off that 'retention: 30d' would. The job stops once a month, for its state to be measured.
     */
    void retention() throws Exception {
        Events events = Events.spaced(20_000, DAY.dividedBy(5000), 365 * 5000);
        String topic = bench.topic("a-year", out -> {});
        Project project =
                bench.project("retention", topic, Events.DELETES, "flink: {execution.checkpointing.interval: 100 ms}");
        Map<String, LongSummaryStatistics> sizes = new TreeMap<>();
        AtomicLong sent = new AtomicLong();
        for (int day = 1; day <= 365; ) {
            AutoCloseable job = bench.job(project, HEAP);
            try (job) {
                do {
                    int today = day;
                    bench.append(topic, out -> emitDay(events, today, out.andThen(event -> sent.incrementAndGet())));
                    Rig.await("the day's events", () -> project.committed() == sent.get());
                    project.annals(
                                    "expire",
                                    "--yes",
                                    "--before",
                                    events.now().minus(DAY.multipliedBy(30)).toString())
                            .succeeded();
                } while (day++ % 30 != 0 && day <= 365);
            }
            Map<String, Long> now = Map.of(
                    "state",
                    stateBytes(project),
                    "history",
                    bytes(project, Tables::history),
                    "journal",
                    bytes(project, Tables::journal));
            System.err.println("day " + (day - 1) + ": " + new TreeMap<>(now));
            if (day > 60) {
                now.forEach((name, bytes) -> sizes.computeIfAbsent(name, any -> new LongSummaryStatistics())
                        .accept(bytes));
            }
        }
        sizes.forEach((name, bytes) -> Bench.report(
                "retention: from day 60 on, the %s's largest size is %.2f times its smallest, of %,d bytes",
                name, (double) bytes.getMax() / bytes.getMin(), bytes.getMin()));
    }

    private static void emitDay(Events events, int day, Consumer<Events.Event> out) {
        events.emit(5000, 0, out);
        long now = events.now().toEpochMilli();
        for (int id = 100_000 + 500 * day; id < 100_000 + 500 * (day + 1); id++) {
            out.accept(Events.event(id, 1, now));
            out.accept(Events.delete(id - 500 * 7, now));
        }
    }

    private double catchUp(Project project) throws Exception {
        return Bench.time(bench.annals(project, HEAP, "run", "--until-caught-up"));
    }

    private double startWithNoState(Project project) throws Exception {
        return bench.median(() -> {
            project.deleteState();
            return catchUp(project);
        });
    }

    private static long stateBytes(Project project) throws IOException {
        return FileUtils.sizeOf(project.lastSavepoint().toFile());
    }

    /** All that a table has on the disk, with its earlier snapshots and its metadata. */
    private static long bytes(Project project, Function<Tables, Table> table) {
        return FileUtils.sizeOf(
                new File(project.look(table.andThen(Table::location)).replaceFirst("^file:", "")));
    }
}
