package io.annals.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Series of files as they really come, each in one command. */
class RealExtractsIT {
    private static final String ITEMS = "columns: {id: INT, tier: STRING}, key: [id], open-end: null";

    @TempDir
    Path folder;

    @Test
    void aRefusalListsTheFirstTwentyFaultsOfAllFilesAndCountsTheRest() {
        Project project = new Project(folder).table("columns: {id: INT, n: INT}, key: [id]");
        project.write("in/2024-01-01.csv", "code,n", "1,1");
        project.write("in/2024-01-02.csv", "id,n", "1,1", "1,2", "2", "Total,3");
        project.write("in/2024-01-03.csv", "id", "1");
        project.write(
                "in/2024-01-04.csv",
                "id,n",
                IntStream.range(0, 50)
                        .mapToObj(id -> id + ",x" + (id < 40 ? id : ""))
                        .collect(joining("\n")));
        assertThat(project.annals("load", "in", "--extract-per-file")
                        .ended(1)
                        .err()
                        .lines()
                        .filter(line -> !line.startsWith("Warning")))
                .hasSize(23)
                .satisfies(lines -> assertThat(String.join("\n", lines))
                        .containsSubsequence(
                                "2024-01-01.csv:1: there is no column id",
                                "2024-01-02.csv:2: there are different rows for id=1",
                                "2024-01-02.csv:3:",
                                "2024-01-02.csv:4: the row \"2\" has 1 cell",
                                "csv.footer to how it starts: \"Total\"",
                                "2024-01-03.csv has no field for n",
                                "optional: true",
                                "2024-01-04.csv:15:",
                                "And 26 more: n ... is not an INT",
                                "And 10 more",
                                "Nothing was loaded"));
        project.annals("load", "in/2024-01-04.csv", "--extract", "2024-01-04", "--dry-run", "--on-bad-record", "reject")
                .ended(0, "50 rejected", "2024-01-04.csv:21:", "And 20 more");
    }

    @Test
    void fillingInAColumnKeepsAnExtractThatWasCorrected() {
        Project project = new Project(folder).table("columns: {id: INT, n: INT}, key: [id]");
        project.write("in/2024-01-01.csv", "id,n,note", "1,1,a");
        project.write("in/2024-01-02.csv", "id,n,note", "1,2,b");
        String[] fix = {project.write("fix.csv", "id,n,note", "1,3,c"), "--extract", "2024-01-02"};
        project.annals("load", "in", "--extract-per-file").succeeded();
        project.annals("load", fix).succeeded();
        project.table("columns: {id: INT, n: INT, note: STRING}, key: [id]");
        project.annals("load", "./in", "--extract-per-file")
                .ended(0, "2024-01-02.csv: skipped", "Load 3 has replaced it");
        assertThat(project.show())
                .extracting(row -> row.get("n") + " " + row.get("note").asText())
                .containsExactly("1 a", "3 null");
        project.annals("load", fix).succeeded();
        assertThat(project.show())
                .extracting(row -> row.get("n") + " " + row.get("note").asText())
                .containsExactly("1 a", "3 c");
    }

    @Test
    void changesThatAreLoadedAgainWithOtherSettingsFillANewColumnAndKeepTheirRank() {
        Project project = new Project(folder).table("columns: {id: INT, n: INT}, key: [id], time: ts");
        String first = project.write("a.csv", "id,n,note,ts", "1,1,a,2024-01-01");
        String fix = project.write("fix.csv", "id,n,note,ts", "1,2,b,2024-01-01");
        project.annals("load", first).succeeded();
        project.annals("load", fix).succeeded();
        project.table("columns: {id: INT, n: INT, note: STRING}, key: [id], time: ts");
        project.annals("load", first).ended(0, "1 outranked", "fix.csv:2");
        assertThat(project.brief()).containsExactly("1 2 null 2024-01-01 9999-12-31 true");
        project.annals("load", fix).succeeded();

        assertThat(project.brief()).containsExactly("1 2 b 2024-01-01 9999-12-31 true");
    }

    @Test
    void theKeyOfARaggedRowIsReadableOnlyIfItComesFirst() {
        Project project = new Project(folder).table(ITEMS);
        project.annals("load", project.write("a.csv", "id,tier", "1,A", "2,A"), "--extract", "2024-01-01")
                .succeeded();
        project.annals(
                        "load",
                        project.write("b.csv", "tier,id", "B,1", "B,3,2"),
                        "--extract",
                        "2024-01-02",
                        "--on-bad-record",
                        "reject")
                .ended(1, "b.csv:3", "key cannot be read");
        project.annals(
                        "load",
                        project.write("b.csv", "id,tier", "1,B", "2,B,3"),
                        "--extract",
                        "2024-01-02",
                        "--on-bad-record",
                        "reject")
                .succeeded();
        assertThat(project.brief("--as-of", "2024-01-02"))
                .containsExactly("1 B 2024-01-02 null true", "2 A 2024-01-01 null true");
        assertThat(project.brief("--key", "id=2", "--why")).anyMatch(line -> line.contains("extract-gap no effect"));
    }

    @Test
    void rowsThatContradictEachOtherAreBothKeptAsideAndAreNoReasonToLoadAgain() {
        Project project = new Project(folder).table(ITEMS);
        String[] load = {
            project.write("a.csv", "id,tier", "1,A", "1,B", "2,A", "2,A"),
            "--extract",
            "2024-01-01",
            "--on-bad-record",
            "reject"
        };
        project.annals("load", load).ended(0, "1 opened", "2 rejected");
        project.annals("load", load).ended(0, "skipped");
        assertThat(project.show("--rejects"))
                .extracting(reject -> reject.get("raw").asText())
                .containsExactly("{\"id\":1,\"tier\":\"A\"}", "{\"id\":1,\"tier\":\"B\"}");
    }

    @Test
    void foldersGiveTimesAndColumnsAndAColumnThatIsAddedLaterGetsItsPast() {
        String settings = "key: [region, id], open-end: null, columns: {region: STRING, id: INT";
        Project project = new Project(folder).table(settings + "}");
        for (String place :
                List.of("dt=2024-01-01/region=EU", "dt=2024-01-01/region=a%2Fb+c", "dt=2024-01-02/region=EU")) {
            project.write("lake/" + place + "/part.csv", "id,tier", "1,A");
            project.write("lake/" + place + "/README.md", "No data.");
        }
        String[] load = {"lake/**/*.csv", "--time-in-path", "yyyy-MM-dd"};
        project.annals("load", "lake", load[1], load[2]).ended(2, "README.md", "glob");
        project.annals("load", load[0], load[1], "yyyy-mm-dd").ended(2, "Letter case matters");
        project.annals("load", load).ended(0, "loads 1 to 2");
        assertThat(project.annals("load", load).succeeded().err().lines())
                .singleElement()
                .asString()
                .contains("skipped");

        project.table(settings + ", tier: STRING}").annals("load", load).succeeded();
        assertThat(project.brief())
                .containsExactly("EU 1 A 2024-01-01 null true", "a/b+c 1 A 2024-01-01 2024-01-02 false");
    }

    @Test
    void standardInputIsDatedByAtAndAFirstVersionStartsEarly() {
        Project project = new Project(folder).table(ITEMS).reading("id,tier\n1,A\n".getBytes(UTF_8));
        project.annals("load", "-", "--at", "2024-01-02").ended(2, "--format");
        project.annals("load", "-", "--at", "2024-01-02", "--format", "csv").succeeded();
        project.table(ITEMS + ", first-version-from: 1900-01-01")
                .reading("[{\"id\": 1, \"tier\": \"B\"}]".getBytes(UTF_8));
        project.annals("load", "-", "--at", "2024-01-01", "--format", "json").succeeded();
        assertThat(project.brief()).containsExactly("1 B 1900-01-01 2024-01-02 false", "1 A 2024-01-02 null true");
        project.annals("load", project.write("old.csv", "id,tier", "2,A"), "--extract", "2020-01-01")
                .succeeded();
    }

    @Test
    void whatALoadPassesOverIsSaid() {
        Project project = new Project(folder).table(ITEMS + ", time: at");
        project.annals(
                        "load",
                        project.write("a_2024-01-02T1230.csv", "id,tier,at", "1,A,2024-01-01"),
                        "--extract-per-file")
                .ended(0, "at midnight", "extract-rows: own-time");
    }
}
