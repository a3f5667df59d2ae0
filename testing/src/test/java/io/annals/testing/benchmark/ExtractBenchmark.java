package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.Project;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;

/** Full extracts, as CSV. */
record ExtractBenchmark(Bench bench) {
    private static final int DAYS = 30;

    /** Each day changes another 1% of the keys. Days 2 and 30 are timed last, on copies of the table as it was before. */
    void daily() throws Exception {
        Project project = bench.project("extracts", null);
        int[] revisions = new int[Bench.KEYS];
        SplittableRandom random = new SplittableRandom(4);
        File warehouse = project.folder().resolve("warehouse").toFile();
        List<Bench.Timed> timed = new ArrayList<>();
        for (int day = 1; day <= DAYS; day++) {
            random.ints(0, Bench.KEYS).distinct().limit(Bench.KEYS / 100).forEach(id -> revisions[id]++);
            String file = write(project, day == 2 ? "second.csv" : "extract.csv", revisions);
            ProcessBuilder load = bench.annals(
                    project,
                    "2g",
                    "load",
                    file,
                    "--extract",
                    LocalDate.of(2026, 1, day).toString());
            if (day == 2 || day == DAYS) {
                File before = project.folder().resolve("before-" + day).toFile();
                FileUtils.copyDirectory(warehouse, before);
                timed.add(() -> {
                    FileUtils.deleteDirectory(warehouse);
                    FileUtils.copyDirectory(before, warehouse);
                    return Bench.time(load);
                });
            }
            if (day < DAYS) {
                Bench.time(load);
            }
        }
        double[] seconds = bench.inTurns(timed.get(0), timed.get(1));
        Bench.report(
                "extracts: the journal holds %,d rows after %d days; day %d takes %.1f s, %.2f times day 2",
                journalRows(project), DAYS, DAYS, seconds[1], seconds[1] / seconds[0]);
    }

    /** Hourly extracts of 500 keys, of which 1% change each time, all in one command. */
    void many() throws Exception {
        Project files = bench.project("many-files", null);
        int[] revisions = new int[500];
        SplittableRandom random = new SplittableRandom(7);
        for (int hour = 0; hour < 2000; hour++) {
            random.ints(5, 0, revisions.length).forEach(id -> revisions[id]++);
            String name = (hour < 200 ? "early/" : "late/")
                    + LocalDateTime.parse("2026-01-01T00:00")
                            .plusHours(hour)
                            .toString()
                            .replace(":", "") + ".csv";
            Files.createDirectories(files.folder().resolve(name).getParent());
            write(files, name, revisions);
        }
        Function<String, Bench.Timed> load = glob -> () -> Bench.time(bench.annals(
                bench.project("many", null),
                "2g",
                "load",
                files.folder() + glob,
                "--time-in-path",
                "yyyy-MM-dd'T'HHmm"));
        double[] seconds = bench.inTurns(
                load.apply("/early/*.csv"),
                load.apply("/*/*.csv"),
                () -> Bench.time(bench.annals(bench.projectAt("many"), "2g", "verify")));
        Bench.report(
                "many-extracts: 2,000 load in %.1f s, %.1f times 200 of them; verify takes %.1f s, %.2f times the load",
                seconds[1], seconds[1] / seconds[0], seconds[2], seconds[2] / seconds[1]);
    }

    void large() throws Exception {
        Project project = bench.project("large-extract", null);
        String file = write(project, "extract.csv", new int[10 * Bench.KEYS]);
        double seconds = Bench.time(bench.annals(project, "2g", "load", file, "--extract", "2026-01-01"));
        // The load has an entry of its own, and one in the log.
        assertThat(journalRows(project)).isEqualTo(10L * Bench.KEYS + 2);
        Bench.report("large-extract: 10,000,000 keys load in a 2 GiB heap, in %.1f s (one run)", seconds);
    }

    private static long journalRows(Project project) {
        return project.look(tables ->
                Long.parseLong(tables.journal().currentSnapshot().summary().get("total-records")));
    }

    private static String write(Project project, String name, int[] revisions) throws IOException {
        try (PrintWriter out =
                new PrintWriter(Files.newBufferedWriter(project.folder().resolve(name)))) {
            out.println(Events.HEADER);
            IntStream.range(0, revisions.length)
                    .forEach(id -> out.println(String.join(",", Events.row(id, revisions[id]))));
        }
        return name;
    }
}
