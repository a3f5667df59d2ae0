package io.annals.testing.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.util.function.Supplier;
import org.apache.commons.io.FileUtils;

/** A table with two expressions and a filter, against the same table without. Every event passes the filter, so both write as many versions. */
record ExpressionBenchmark(Bench bench, Supplier<String> topic) {
    private static final String HEAP = "6g";

    void run() throws Exception {
        // The first command compiles the expressions, and later ones find them in the launcher's cache.
        FileUtils.deleteDirectory(
                bench.root.resolve("dist/target/quick/expressions").toFile());
        double first = smallLoad(true);
        double[] small = Bench.inTurns(3 * bench.rounds, () -> smallLoad(true), () -> smallLoad(false));
        Bench.report(
                "expressions: a load of one row takes %.1f s, %.2f times that without; the first took %.1f s",
                small[0], small[0] / small[1], first);
        compare("run", topic.get(), "--until-caught-up");
        compare("load", null, bench.files().resolve("events").toString());
    }

    private double smallLoad(boolean shaped) throws Exception {
        Project project = project(shaped, null);
        return Bench.time(bench.annals(
                project,
                HEAP,
                "load",
                project.write("one.jsonl", Events.event(1, 0, 0).json())));
    }

    private void compare(String command, String read, String option) throws Exception {
        double[] seconds = bench.inTurns(
                () -> Bench.time(bench.annals(project(true, read), HEAP, command, option)),
                () -> Bench.time(bench.annals(project(false, read), HEAP, command, option)));
        assertThat(Bench.versions(bench.projectAt("shaped"))).isEqualTo(Bench.versions(bench.projectAt("unshaped")));
        Bench.report(
                "expressions: %s takes %.1f s, %.0f%% of the rate without",
                command, seconds[0], 100 * seconds[1] / seconds[0]);
    }

    private Project project(boolean shaped, String read) throws IOException {
        if (!shaped) {
            return bench.project("unshaped", read);
        }
        Project project = bench.project("shaped", read);
        project.write(
                Project.FILE,
                Files.readString(project.folder().resolve(Project.FILE))
                        .replace("email: STRING", "email: {type: STRING, expr: LOWER(TRIM(email))}")
                        .replace("city: STRING", "city: {type: STRING, expr: \"UPPER(COALESCE(city, 'unknown'))\"}")
                        .replace("time: ts", "time: ts, where: segment IS DISTINCT FROM 'test' AND score >= 0"));
        return project;
    }
}
