package io.annals.job.action;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.Workspace;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TagActionTest {
    private static final String ITEMS =
            "columns: {id: INT, tier: STRING, seen: INT}, key: [id], time: at, open-end: null";

    private Workspace work;
    private int files;

    @BeforeEach
    void closeJanuary(@TempDir Path folder) {
        work = new Workspace(folder).table(ITEMS);
        load("1,A,1,2024-01-05", "1,A,2,2024-01-10", "2,B,1,2024-01-05");
        extract("2024-02-01", "1,A,2", "2,B,1");
        work.annals("tag", "january", "--through", "2024-02-01").succeeded();
    }

    @Test
    void aTagGivesItsRowsWhateverHasComeAndWhateverTheTrackingHasBecome() {
        List<String> closed = work.brief();
        load("2,C,1,2024-01-20", "3,D,1,2024-03-01");
        work.annals("retract", "--load", "1").succeeded();
        work.table(ITEMS + ", untracked: [seen]").annals("rebuild").succeeded();

        assertThat(work.brief()).isNotEqualTo(closed);
        assertThat(work.brief("--known-at", "january")).isEqualTo(closed).hasSize(3);
    }

    @Test
    void onlyWhatDiffersUpToTheTagsTimeIsRestatedAndEachHasItsCause() {
        load("1,Z,1,2024-02-10", "3,D,1,2024-03-01");
        assertThat(restated()).isEmpty();
        assertThat(restated("--through", "2024-02-15")).hasSize(2);

        work.annals("retract", "--key", "id=1", "--at", "2024-01-05").succeeded();
        extract("2024-01-15", "1,A,2");
        assertThat(restated())
                .containsExactly(
                        "1 removed taken back: load 1, 1.csv:2",
                        "2 end moved extract: load 4",
                        "2 added extract: load 4");
        work.annals("status").ended(0, "3 versions have been restated since the tag january");
    }

    @Test
    void anErasureReachesATagAndSaysSo() {
        work.annals("erase", "--key", "id=1", "--yes").succeeded();
        assertThat(work.annals("show", "--known-at", "january", "--output", "json")
                        .ended(0, "erased")
                        .rows())
                .extracting(row -> row.get("id").asInt())
                .containsExactly(2);
    }

    @Test
    void aNameIsTakenOnceAndIsNoTime() {
        work.annals("tag", "january").ended(1, "exists");
        work.annals("tag", "2024-02-01").ended(2, "reads as a time");
        work.annals("tag", "complete").ended(2, "reads as a time");
        work.annals("tag", "february", "--through", "2024-03-01", "--timeout", "0s")
                .ended(1, "complete only through 2024-02-01");
        assertThat(work.annals("tag", "--list", "--output", "json").succeeded().rows())
                .hasSize(1);

        work.annals("tag", "--remove", "january").succeeded();
        work.annals("show", "--known-at", "january").ended(2, "january");
        work.annals("tag", "january").succeeded();
    }

    @Test
    void extractsAreCompleteThroughTheLatestWholeOneUntilItIsRetracted() {
        extract("2024-03-01", "1,A,2", "2,B,1");
        work.annals(
                        "load",
                        work.write("one.csv", "id,tier,seen", "1,A,2"),
                        "--extract",
                        "2024-04-01",
                        "--scope",
                        "id=1")
                .succeeded();
        assertThat(through()).isEqualTo("2024-03-01T00:00:00Z");
        work.annals("retract", "--load", "3").succeeded();
        assertThat(through()).isEqualTo("2024-02-01T00:00:00Z");
        work.annals("retract", "--load", "2").succeeded();
        assertThat(through()).isEqualTo("null");
    }

    private String through() {
        return work.annals("status", "--output", "json")
                .succeeded()
                .rows()
                .get(0)
                .get("complete_through")
                .asText();
    }

    private List<String> restated(String... options) {
        return work
                .annals("diff", ArrayUtils.addAll(options, "--since", "january", "--output", "json"))
                .succeeded()
                .rows()
                .stream()
                .map(row -> row.get("id") + " " + row.get("change").asText() + " "
                        + row.get("cause").asText())
                .toList();
    }

    private void load(String... rows) {
        work.annals("load", work.write(++files + ".csv", "id,tier,seen,at", String.join("\n", rows)))
                .succeeded();
    }

    private void extract(String time, String... rows) {
        work.annals("load", work.write(++files + ".csv", "id,tier,seen", String.join("\n", rows)), "--extract", time)
                .succeeded();
    }
}
