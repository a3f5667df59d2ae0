package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.Project;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;

/** Full extracts, as CSV. */
record ExtractBenchmark(Bench bench) {
    private static final int DAYS = 30;

    /** Each day changes another 1% of the keys. Days 2 and 30 are timed on copies of the table as it was before. */
    void daily() throws Exception {
        Project project = bench.project("extracts", null);
        int[] revisions = new int[Bench.KEYS];
        java.util.SplittableRandom random = new java.util.SplittableRandom(4);
        Map<Integer, Double> seconds = new HashMap<>();
        File warehouse = project.folder().resolve("warehouse").toFile();
        File before = project.folder().resolve("before").toFile();
        for (int day = 1; day <= DAYS; day++) {
            random.ints(0, Bench.KEYS).distinct().limit(Bench.KEYS / 100).forEach(id -> revisions[id]++);
            ProcessBuilder load = bench.annals(
                    project,
                    "2g",
                    "load",
                    write(project, revisions),
                    "--extract",
                    LocalDate.of(2026, 1, day).toString());
            if (day != 2 && day != DAYS) {
                Bench.time(load);
                continue;
            }
            org.apache.commons.io.FileUtils.copyDirectory(warehouse, before);
            seconds.put(day, bench.median(() -> {
                org.apache.commons.io.FileUtils.deleteDirectory(warehouse);
                org.apache.commons.io.FileUtils.copyDirectory(before, warehouse);
                return Bench.time(load);
            }));
            org.apache.commons.io.FileUtils.deleteDirectory(before);
        }
        Bench.report(
                "extracts: the journal holds %,d rows after %d days; day %d takes %.1f s, %.2f times day 2",
                journalRows(project), DAYS, DAYS, seconds.get(DAYS), seconds.get(DAYS) / seconds.get(2));
    }

    void large() throws Exception {
        Project project = bench.project("large-extract", null);
        double seconds = Bench.time(bench.annals(
                project, "2g", "load", write(project, new int[10 * Bench.KEYS]), "--extract", "2026-01-01"));
        assertThat(journalRows(project)).isEqualTo(10L * Bench.KEYS + 1);
        Bench.report("large-extract: 10,000,000 keys load in a 2 GiB heap, in %.1f s (one run)", seconds);
    }

    private static long journalRows(Project project) {
        return project.look(tables ->
                Long.parseLong(tables.journal().currentSnapshot().summary().get("total-records")));
    }

    private static String write(Project project, int[] revisions) throws IOException {
        try (PrintWriter out =
                new PrintWriter(Files.newBufferedWriter(project.folder().resolve("extract.csv")))) {
            out.println(Events.HEADER);
            IntStream.range(0, revisions.length)
                    .forEach(id -> out.println(String.join(",", Events.row(id, revisions[id]))));
        }
        return "extract.csv";
    }
}
