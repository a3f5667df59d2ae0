package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.Outcome;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import java.time.Instant;
import java.util.Locale;

/** Commands that read the whole table, against the load that has made it. */
record QueryBenchmark(Bench bench) {
    private static final String HEAP = "6g";
    private static final String NAME = "queried";

    void run() throws Exception {
        String files = bench.files().resolve("events").toString();
        Project project = bench.projectAt(NAME);
        Events events = new Events(Bench.KEYS);
        events.emit(Bench.EVENTS, 0, event -> {});
        String versions = String.format(Locale.ROOT, "%,d", events.versions());
        double[] seconds = bench.inTurns(
                () -> Bench.time(bench.annals(bench.project(NAME, null), HEAP, "load", files)),
                () -> time(project, "agrees with its journal", "verify"),
                () -> time(project, "Wrote " + versions + " rows", "export", "all.parquet", "--overwrite"),
                () -> time(
                        project,
                        "of " + versions + " in all",
                        "diff",
                        Instant.ofEpochMilli(Events.millis(-1)).toString(),
                        events.now().toString(),
                        "--summary"),
                () -> time(
                        project,
                        "Valencia",
                        "sql",
                        "SELECT city, COUNT(*), SUM(balance) FROM shop.customers GROUP BY city"),
                () -> time(project, "@example.com", "show", "--key", "id=7"));
        Bench.report(
                "queries: against a load of %.1f s, verify takes %.2f times as long (%.1f s), export %.2f (%.1f s), and diff --summary %.2f (%.1f s)",
                seconds[0],
                seconds[1] / seconds[0],
                seconds[1],
                seconds[2] / seconds[0],
                seconds[2],
                seconds[3] / seconds[0],
                seconds[3]);
        Bench.report(
                "queries: a GROUP BY takes %.1f s, %.2f times the %.1f s of showing one key",
                seconds[4], seconds[4] / seconds[5], seconds[5]);
    }

    private double time(Project project, String expected, String command, String... options) throws Exception {
        long start = System.nanoTime();
        Outcome outcome =
                Processes.run(bench.annals(project, HEAP, command, options)).succeeded();
        double seconds = (System.nanoTime() - start) / 1e9;
        assertThat(outcome.out() + outcome.err()).contains(expected);
        return seconds;
    }
}
