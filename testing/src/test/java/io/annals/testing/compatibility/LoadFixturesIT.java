package io.annals.testing.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.Outcome;
import io.annals.testing.rig.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tables that a release's own {@code load} and {@code erase} have written, each zipped with its pipeline file and its input. Today's
 * rules must find their files again, and must be applied to their past.
 */
class LoadFixturesIT {
    private static final Path ALL = Path.of("src/test/resources/load-fixtures");

    @TempDir
    Path folder;

    private Project project;

    private void open(String release) throws IOException {
        project = new Project(Fixture.unpack(ALL, release, folder));
        project.environment().put("FOLDER", project.folder().toString());
    }

    private Outcome on(String table, String command, String... options) {
        return project.annals(command, ArrayUtils.addAll(options, "--table", "shop." + table));
    }

    private List<String> rows(String table) {
        return project.brief("--table", "shop." + table).stream()
                .map(row -> row.replaceFirst("( 9999-12-31 true| false)$", ""))
                .toList();
    }

    private void moveToNewYork() throws IOException {
        project.write(
                Project.FILE,
                Files.readString(project.folder().resolve(Project.FILE)).replace("UTC", "America/New_York"));
    }

    static Stream<String> releases() {
        return Fixture.releases(ALL);
    }

    @ParameterizedTest
    @MethodSource("releases")
    void filesOfChangesAreFoundByTheirDigestOrTheirEntriesAndElseTheUserIsAsked(String release) throws IOException {
        open(release);
        on("changes", "load", "a.csv").ended(0, "skipped, since load 1");

        moveToNewYork();

        on("changes", "load", "b.csv").ended(1, "load 1 has read the same path", "--if-unsure");
        on("changes", "load", "b.csv", "--if-unsure", "new", "--dry-run").ended(0, "1 unchanged");
        on("changes", "load", "b.csv", "--if-unsure", "same").ended(0, "Load 3 replaces what load 1 read from b.csv");
        project.write("a.csv", "id,tier,at", "4,A,2024-01-01T00:00Z");
        on("changes", "load", "a.csv", "b.csv").ended(0, "load 4: 1 read");

        assertThat(rows("changes"))
                .containsExactly("1 right 2024-01-01T10:00:00Z", "2 A 2024-01-01T15:00:00Z", "4 A 2024-01-01");
        assertThat(project.<String>look(tables -> tables.journal().properties().get("annals.format-version")
                        + tables.history().properties().get("annals.format-version")))
                .isEqualTo("33");
    }

    @ParameterizedTest
    @MethodSource("releases")
    void aReplacedExtractStaysReplacedAndAMisdatedOneMoves(String release) throws IOException {
        open(release);
        moveToNewYork();

        on("extracts", "load", "wrong.csv", "--extract", "2024-01-01T00:00Z").ended(0, "skipped", "--load 2");
        on("extracts", "load", "20240203", "--time-in-path", "yyyyMMdd").ended(0, "Load 4 replaces load 3");

        assertThat(rows("extracts"))
                .containsExactly(
                        "1 right 2024-01-01 2024-02-03T05:00:00Z",
                        "1 A 2024-02-03T05:00:00Z",
                        "2 A 2024-02-03T05:00:00Z");
    }

    @ParameterizedTest
    @MethodSource("releases")
    void anErasedKeyStaysOutAndErasingItAgainRemovesItsPath(String release) throws IOException {
        open(release);
        on("people", "load", project.write("again.csv", "id,at,tier", "ann@example.com,2024-02-01,B"))
                .ended(0, "erased keys, left out: 1");

        on("people", "erase", "--key", "id=ann@example.com", "--yes").succeeded();

        assertThat(on("people", "show", "--loads").out()).contains("bob.csv").doesNotContain("ann@");
        assertThat(rows("people")).containsExactly("bob@example.com A 2024-01-01");
    }

    @Test
    void theEntriesTellWhichAtALoadHad() throws IOException {
        open("format-2");
        moveToNewYork();

        on("undated", "load", "undated.csv", "--at", "2024-02-01T00:00Z").ended(0, "skipped, since load 1");
        on("undated", "load", "undated.csv", "--at", "2024-03-01T00:00Z").ended(0, "load 2");

        assertThat(rows("undated")).containsExactly("3 A 2024-02-01");
    }

    @Test
    @Tag("slow")
    void theFirstWriterAppliesTodaysRulesAndSaysHowManyVersionsChanged() throws IOException {
        open("format-2");
        on("mysql", "verify").ended(1, "2 keys, under rules that are new");

        on("mysql", "load", "mysql.jsonl").ended(0, "1 version added, 2 given another end, 0 restated, 1 removed");
        on("sqlserver", "rebuild").ended(0, "1 version added");
        on("marks", "load", "marks.csv").ended(0, "2 versions added", "replaces what load 1 read");

        assertThat(rows("mysql"))
                .containsExactly("1 {\"a\":[1,2]} 2024-01-01", "2 old 2024-01-01 2024-02-10", "2 restored 2024-02-10");
        assertThat(rows("sqlserver")).containsExactly("2 b 2024-01-01 2024-01-02", "2 a 2024-01-02");
        assertThat(rows("marks"))
                .containsExactly("1 new 2024-01-01 2024-01-02", "1 paid 2024-01-02", "2 new 2024-01-01 2024-01-02");
        on("sqlserver", "verify").succeeded();
    }

    /** The release has loaded prices of two decimals and then of four, and codes as integers and then as text. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void secondColumnsAreMergedIntoOneRightColumn(boolean loadsFirst) throws IOException {
        project = new Project(Fixture.unpack(ALL.resolveSibling("second-columns-fixture"), "format-2", folder));
        project.environment().put("FOLDER", project.folder().toString());
        assertThat(project.show()).hasSize(5).allMatch(row -> row.has("price__decimal_4") && row.has("code__string"));
        if (loadsFirst) {
            on("items", "load", "later.jsonl").succeeded();
        }

        on("items", "migrate", "--yes").ended(0, "merges price__decimal_4 into price", "merges code__string into code");
        on("items", "load", "later.jsonl", "narrow.jsonl").succeeded();

        assertThat(rows("items"))
                .containsExactly(
                        "1 99.9 7 2024-01-01 null true",
                        "2 99.9 8 2024-01-01 2024-01-02",
                        "2 11908.0801 x8 2024-01-02 null true",
                        "3 5 9 2024-01-01 2024-01-03",
                        "3 6.0001 9 2024-01-03 null true");
        assertThat(project.<String>look(
                        tables -> tables.history().schema().findType("price").toString()))
                .isEqualTo("decimal(14, 4)");
    }
}
