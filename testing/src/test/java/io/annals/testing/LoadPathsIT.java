package io.annals.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.Project;
import io.annals.testing.rig.Scan;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Private values and erased keys in what a load says of itself: its files' paths and its scope. */
class LoadPathsIT {
    private static final String SECRET = "a-secret@example.com";

    @TempDir
    Path folder;

    private List<String> storedWith(String text) throws IOException {
        return Scan.filesWith(folder, text).stream()
                .filter(file -> file.startsWith("warehouse"))
                .toList();
    }

    @Test
    void aPrivateValueInAFoldersNameIsNotStored() throws IOException {
        Project project = new Project(folder)
                .table("columns: auto, key: [id], mask: [email], exclude: [ssn], open-end: null", "mask-key: key");
        project.write("in/Email=" + SECRET + "/ssn=" + SECRET + "/a.csv", "id,n", "1,1", "2");
        project.write("in/Email=other/ssn=1/a.csv", "id,n", "1,1", "2");

        project.annals("load", "in", "--at", "2024-01-01", "--on-bad-record", "reject")
                .ended(0, "4 read");

        assertThat(storedWith(SECRET)).isEmpty();
        assertThat(project.annals("show", "--loads").out()).contains("in/Email=(withheld)/ssn=(withheld)/a.csv");
        assertThat(project.annals("load", "in", "--at", "2024-01-01", "--on-bad-record", "reject")
                        .ended(0, "skipped")
                        .err())
                .doesNotContain(SECRET);
    }

    @Test
    void aLoadThatAddsColumnsWarnsOfAPrivateNameThatNoFieldHasHad() {
        Project project = new Project(folder).table("columns: auto, key: [id], exclude: [ssn, Notes]");

        project.annals(
                        "load",
                        project.write("1.csv", "id,notes,tax_number", "1,a,b"),
                        "--extract",
                        "2024-01-01",
                        "--dry-run")
                .ended(0, "'exclude' or 'mask' has ssn, but no record");
        project.annals("load", project.write("2.csv", "id,notes,ssn", "1,a,b"), "--extract", "2024-01-01")
                .succeeded();

        assertThat(project.annals(
                                "load",
                                project.write("3.csv", "id,notes,ssn,city", "1,a,b,c"),
                                "--extract",
                                "2024-01-02")
                        .succeeded()
                        .err())
                .doesNotContain("Warning");
    }

    @Test
    void anErasedKeyLeavesPathsAndScopesAndNoOtherKeysHistoryChanges() throws IOException {
        Project project = new Project(folder)
                .table("columns: {who: STRING, item: INT, n: INT}, key: [who, item], time: at, open-end: null");
        String hex = HexFormat.of().formatHex(SECRET.getBytes(UTF_8));
        String own = project.write("who=" + SECRET + "/a.csv", "item,n", "1,1");
        project.write("who=kept/a.csv", "item,n", "1,1");
        project.annals("load", "who=kept", own, "--extract", "2024-01-01").succeeded();
        project.annals("load", "who=kept", own, "--extract", "2024-01-02").succeeded();
        project.annals(
                        "load",
                        project.write("b.csv", "who,item,n", SECRET + ",1,2", "kept,1,2"),
                        "--extract",
                        "2024-01-03",
                        "--scope",
                        "who=" + SECRET,
                        "--on-bad-record",
                        "reject")
                .succeeded();
        project.annals("load", project.write("for " + SECRET + ".csv", "who,item,n,at", SECRET + ",1,3,2024-01-04"))
                .succeeded();
        project.annals(
                        "load",
                        project.write("c.csv", "who,item,n", SECRET + ",1,4"),
                        "--extract",
                        "2024-01-05",
                        "--scope",
                        "who=" + SECRET)
                .succeeded();
        project.annals("erase", "--key", "who=kept", "--key", "item=404", "--yes")
                .succeeded();
        assertThat(storedWith(hex)).isNotEmpty();
        List<String> others = project.brief("--key", "who=kept");

        project.annals("erase", "--key", "who=" + SECRET, "--key", "item=1", "--yes")
                .succeeded();

        assertThat(storedWith(SECRET)).isEmpty();
        assertThat(storedWith(hex)).isEmpty();
        assertThat(project.annals("show", "--loads").out()).contains("extract of (erased)", "who=kept/a.csv");
        project.annals("rebuild").ended(0, "already agrees");
        assertThat(project.brief()).isEqualTo(others);

        project.annals("load", "who=kept", own, "--extract", "2024-01-09").succeeded();
        project.annals("load", own, "--extract", "2024-01-10", "--scope", "who=" + SECRET, "--allow-shrink")
                .succeeded();
        assertThat(storedWith(SECRET)).isEmpty();
        assertThat(storedWith(hex)).isEmpty();

        // The scope still speaks of a key that is heard of later.
        project.annals("load", project.write("d.csv", "who,item,n,at", SECRET + ",2,1,2024-01-04"))
                .succeeded();
        assertThat(project.brief("--key", "item=2")).containsExactly(SECRET + " 2 1 2024-01-04 2024-01-05 false");
        project.annals("verify").succeeded();
    }
}
