package io.annals.testing.correction;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.job.Outcome;
import io.annals.store.catalog.SharedCatalog;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Scan;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Kills each correction at each of its commits, just before and just after, and runs it again. */
class InterruptedIT {
    private static final String SECRET = "a-secret";
    private static final String TABLE = "key: [id], time: at, columns: {id: INT, owner: INT, email: STRING}";

    @TempDir
    Path folder;

    private final String hook = UUID.randomUUID().toString();

    /** The tables of the pipeline file that the command is given, the command, and whether it must leave the secret in no file. */
    static Stream<Arguments> corrections() {
        String items = "shop.items: {" + TABLE;
        return Stream.of(
                Arguments.of(items.replace("owner: INT", "owner: STRING"), "migrate --yes", false),
                Arguments.of(items + ", mask: [email]", "migrate --yes", true),
                Arguments.of(
                        "shop.goods: {was: shop.items, " + TABLE.replace("owner: INT", "by: {type: INT, was: owner}"),
                        "migrate --yes",
                        false),
                Arguments.of(items, "erase --where owner=7 --yes", true),
                Arguments.of(items, "erase --where owner=7 --columns email,owner --yes", true),
                Arguments.of(items, "retract --between 2024-01-02 2024-01-03", false),
                Arguments.of(items, "expire --before 2024-01-02 --yes", true),
                Arguments.of(items, "drop --table shop.items --yes", true));
    }

    @ParameterizedTest
    @Tag("slow")
    @MethodSource("corrections")
    void itHasHappenedOrNotAndASecondRunFinishesIt(String table, String command, boolean removes) throws IOException {
        Project whole = project("whole", table);
        AtomicInteger commits = new AtomicInteger();
        HookedCatalog.hook(hook, attempt -> {
            attempt.commit().run();
            commits.incrementAndGet();
        });
        run(whole, command).succeeded();
        List<String> wanted = asOtherEnginesSee(whole);
        int all = commits.get();
        assertThat(all).isGreaterThan(1);

        for (int survived = 0; survived <= all; survived++) {
            Project project = project("killed-" + survived, table);
            List<String> before = asOtherEnginesSee(project);
            AtomicInteger left = new AtomicInteger(survived);
            // A killed process commits nothing more, whatever its finally blocks try.
            HookedCatalog.hook(hook, attempt -> {
                if (left.getAndDecrement() > 0) {
                    attempt.commit().run();
                }
                // A claim's heartbeat names this process, which lives on, so the next writer would wait for it.
                if (left.get() < 0 || (left.get() == 0 && !attempt.claim())) {
                    throw new HookedCatalog.Crash();
                }
            });
            assertThatThrownBy(() -> run(project, command)).isInstanceOf(HookedCatalog.Crash.class);
            HookedCatalog.unhook(hook);
            assertThat(asOtherEnginesSee(project))
                    .as("after %d commits", survived)
                    .isIn(before, wanted);

            // Unused manifests are only deleted once no commit can be waiting to use them.
            FileUtils.listFiles(project.folder().toFile(), null, true).forEach(file -> file.setLastModified(0));
            run(project, command).succeeded();

            assertThat(asOtherEnginesSee(project))
                    .as("after %d commits", survived)
                    .isEqualTo(wanted)
                    .isNotEqualTo(before);
            assertThat(log(project)).as("after %d commits", survived).isEqualTo(log(whole));
            if (removes) {
                assertThat(Scan.filesWith(project.folder(), SECRET))
                        .as("after %d commits", survived)
                        .isEmpty();
            }
        }
    }

    private Project project(String name, String table) {
        HookedCatalog.unhook(hook);
        String catalog = HookedCatalog.yaml(folder.resolve(name), hook);
        Project project = new Project(folder.resolve(name)).table(TABLE, catalog);
        project.annals(
                        "load",
                        project.write(
                                "a.csv",
                                "id,owner,email,at",
                                "1,7," + SECRET + ",2024-01-01",
                                "1,8,other,2024-01-02",
                                "2,9,kept,2024-01-01"))
                .succeeded();
        project.write(Project.FILE, catalog, "mask-key: a-key", "tables: {" + table + "}}");
        return project;
    }

    private static Outcome run(Project project, String command) {
        return project.call(ArrayUtils.insert(1, command.split(" ", -1), Project.FILE));
    }

    private static List<String> log(Project project) {
        return project.annals("log", "--output", "json").succeeded().rows().stream()
                .map(row -> row.get("kind").asText() + " " + row.get("number") + " "
                        + row.get("effect").asText().replaceFirst(": .*", ""))
                .toList();
    }

    /** The history's rows as Iceberg's own reader gives them, under whichever name it has. */
    private static List<String> asOtherEnginesSee(Project project) {
        List<String> rows = new ArrayList<>();
        try (SharedCatalog catalog =
                new SharedCatalog(project.pipeline().locateSingle().catalog())) {
            for (String name : List.of("shop.items", "shop.goods")) {
                if (catalog.get().tableExists(TableIdentifier.parse(name))) {
                    Table table = catalog.get().loadTable(TableIdentifier.parse(name));
                    OtherEngine.read(table)
                            .forEach(row -> rows.add(table.schema().columns().stream()
                                    .map(column ->
                                            column.name() + " " + column.type() + " " + row.getField(column.name()))
                                    .collect(joining(", "))));
                }
            }
        }
        return rows.stream().sorted().toList();
    }
}
