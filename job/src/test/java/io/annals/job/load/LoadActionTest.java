package io.annals.job.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.journal.ChangeEntry;
import io.annals.job.Outcome;
import io.annals.job.Workspace;
import io.annals.store.StoreSnapshot;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code load} and {@code retract}, beyond what the cases show. */
class LoadActionTest {
    private static final String ITEMS = "columns: {id: INT, tier: STRING}, key: [id], time: at";

    private Workspace project;

    @BeforeEach
    void writePipeline(@TempDir Path folder) {
        project = new Workspace(folder).table(ITEMS);
    }

    private Outcome extract(String day, String... rows) {
        return project.annals(
                "load",
                project.write("extract.csv", "id,tier", String.join("\n", rows)),
                "--extract",
                "2024-01-" + day);
    }

    @Test
    void anExtractCostsWhatChangedAndTheSummarySaysSo() {
        extract("01", "1,A", "2,A", "3,A", "4,A").succeeded();

        extract("02", "1,A", "2,A", "3,B", "5,A")
                .ended(0, "load 2: 4 read, 2 unchanged, 2 opened, 2 closed, 0 restated");
        extract("02", "1,A", "2,A", "3,C", "5,A")
                .ended(0, "3 unchanged, 0 opened, 0 closed, 1 restated", "Load 3 replaces load 2");

        assertThat(project.journal().stream()
                        .filter(entry -> entry instanceof ChangeEntry change
                                && change.kind().isExtracted())
                        .map(entry -> entry.origin().load()))
                .containsExactlyInAnyOrder(1, 1, 1, 1, 2, 2, 2, 3);
        assertThat(project.show("--loads"))
                .extracting(load -> load.get("status").asText())
                .containsExactly("counts", "replaced by 3", "counts");
    }

    @Test
    void theSameContentIsSkippedOnlyWhileItStillCounts() {
        extract("01", "1,A").succeeded();
        extract("01", "1,A").ended(0, "skipped");
        extract("01", "1,B").succeeded();
        extract("01", "1,A").ended(0, "skipped", "retract pipeline.yaml --load 2");
        project.annals("retract", "--load", "2").succeeded();
        String changes = project.write("changes.jsonl", "{\"id\":1,\"tier\":\"C\",\"at\":\"2024-01-02\"}");
        project.annals("load", changes).succeeded();
        project.annals("load", changes).ended(0, "skipped");
        project.annals("retract", "--key", "id=1", "--at", "2024-01-02").succeeded();

        project.annals("load", changes).ended(0, "load 4");

        assertThat(project.brief())
                .containsExactly("1 A 2024-01-01 2024-01-02 false", "1 C 2024-01-02 9999-12-31 true");
    }

    @Test
    void aRetriedLoadDoesNotUndoACorrectionForAnothersRetractionOrForRejectsThatAreStillBad() {
        String first = project.write("first.csv", "id,tier,at", "1,typo,2024-01-01", "bad,A,2024-01-01");
        project.annals("load", first, "--on-bad-record", "reject").succeeded();
        project.annals("load", project.write("second.csv", "id,tier,at", "1,A,2024-01-01", "2,A,2024-01-01"))
                .succeeded();
        project.annals("retract", "--key", "id=2", "--at", "2024-01-01").succeeded();
        project.annals("load", first, "--on-bad-record", "reject").ended(0, "skipped");
        assertThat(project.brief()).containsExactly("1 A 2024-01-01 9999-12-31 true");
    }

    @Test
    void aLongInversionOfALogGetsAWarning() {
        project.table("format: debezium-json, columns: {id: INT}, key: [id]");
        String event =
                "{\"op\": \"%s\", \"after\": {\"id\": 1}, \"source\": {\"connector\": \"mariadb\", \"ts_ms\": %d, \"pos\": %d}}";

        project.annals(
                        "load",
                        project.write("log.jsonl", event.formatted("u", 9_000_000, 2), event.formatted("u", 2000, 3)))
                .ended(0, "over an hour before", "1970-01-01T02:00:00Z");
    }

    @Test
    void aFolderOfDatedExtractsLoadsTogetherOrNotAtAll() {
        project.write("days/b 2024-01-01T00:00.csv", "id,tier", "1,A", "2,A", "3,A");
        project.write("days/a-2024-01-02.csv", "id,tier", "1,B");
        project.write("days/_SUCCESS", "");

        project.annals("load", "days", "--extract-per-file")
                .ended(1, "days/a-2024-01-02.csv has 1 key, and 3 were valid");
        project.annals("show").ended(1, "does not exist yet");
        project.annals("load", "days", "--extract-per-file", "--allow-shrink").ended(0, "loads 1 to 2");

        assertThat(project.brief("--as-of", "2024-01-02")).containsExactly("1 B 2024-01-02 9999-12-31 true");
        assertThat(project.brief("--key", "id=2")).containsExactly("2 A 2024-01-01 2024-01-02 false");
    }

    @Test
    void deletesThatWouldBeMissedGetAWarning() {
        project.table(ITEMS + ", delete-when: {op: [Y]}");
        String near = project.write("near.csv", "id,tier,at,op", "1,A,2024-01-01,yes");
        String other = project.write("other.csv", "id,tier,at,operation", "1,A,2024-01-01,D");

        project.annals("load", near, other, "--dry-run").ended(0, "but are not deletes: op=yes", "op in other.csv");
    }

    @Test
    void overlappingVersionsAreRefusedByKey() {
        String file = project.write("old.csv", "id,tier,since,till", "7,A,2024-01-01,2024-01-03", "7,B,2024-01-02,");

        project.annals("load", file, "--versions").ended(1, "--from-column");
        project.annals("load", file, "--versions", "--from-column", "since", "--to-column", "till")
                .ended(1, "old.csv:2 and old.csv:3", "id=7", "overlap");
    }

    @Test
    void aDryRunWritesNothingAndShowsThePreviousEnd() {
        assertThat(project.annals(
                                "load",
                                project.write("a.csv", "id,tier", "1,A"),
                                "--extract",
                                "2024-01-01",
                                "--dry-run")
                        .succeeded()
                        .out())
                .contains("INSERT");
        assertThat(project.folder().resolve("warehouse")).doesNotExist();
        extract("01", "1,A").succeeded();
        extract("02", "1,B").succeeded();
        long epoch = epoch();

        Outcome plan = project.annals("retract", "--load", "2", "--dry-run", "--output", "csv")
                .succeeded();

        assertThat(plan.out().replace("T00:00:00Z", "").lines())
                .containsExactly(
                        "operation,id,tier,valid_from,valid_to,is_current,previous_end",
                        "CHANGE PERIOD,1,A,2024-01-01,9999-12-31,true,2024-01-02",
                        "DELETE,1,B,2024-01-02,9999-12-31,true,9999-12-31");
        assertThat(epoch()).isEqualTo(epoch);
        project.annals("retract", "--load", "3").ended(1, "has no load 3");
        project.annals("retract", "--key", "id=1", "--at", "2024-01-02").ended(1, "--load 2");
    }

    private long epoch() {
        try (StoreSnapshot tables = project.pipeline().locateSingle().open()) {
            return tables.epoch();
        }
    }
}
