package io.annals.testing.input;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.Outcome;
import io.annals.testing.rig.Connector;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files with the events of Debezium's snapshots. */
class SnapshotsTest {
    private Project project;
    private int files;

    @BeforeEach
    void loadFirstSnapshot(@TempDir Path folder) {
        project = new Project(folder).table(Connector.TABLE);
        load(snapshot(1, "1", "2", "3", "4", "5")).succeeded();
    }

    @Test
    void unreadKeysStayWithAWarningUntilTheSettingSaysWhatTheyMean() {
        load(snapshot(5, "1", "2", "3"))
                .ended(0, "2 current keys unread", "'snapshots: complete'", "'snapshots: partial'");
        assertThat(current()).isEqualTo("12345");

        project.table(Connector.TABLE + ", snapshots: complete")
                .annals("rebuild")
                .succeeded();
        assertThat(current()).isEqualTo("123");

        project.table(Connector.TABLE + ", snapshots: partial")
                .annals("rebuild")
                .succeeded();
        assertThat(current()).isEqualTo("12345");
        assertThat(project.annals("status").succeeded().err()).doesNotContain("unread");
    }

    @Test
    void aSnapshotThatLacksMostKeysIsRefusedUnlessThatIsMeant() {
        project.table(Connector.TABLE + ", snapshots: complete");
        load(snapshot(5, "1", "2")).ended(1, "--allow-shrink");
        assertThat(current()).isEqualTo("12345");
        load(snapshot(5, "1", "2"), "--allow-shrink").succeeded();
        assertThat(current()).isEqualTo("12");
    }

    @Test
    void aRejectedReadKeepsItsKeyAndOneWithNoKeyRefusesTheLoad() {
        project.table(Connector.TABLE + ", snapshots: complete");
        load(snapshot(5, "1", "2, \"v\": {}", "3", "4"), "--on-bad-record", "reject")
                .ended(0, "1 rejected");
        assertThat(current()).isEqualTo("1234");

        load(snapshot(7, "1", "\"two\"", "3"), "--on-bad-record", "reject").ended(1, "no readable key");
        assertThat(current()).isEqualTo("1234");
    }

    @Test
    void aSnapshotWhoseFirstReadIsMissingEndsNoKey() {
        project.table(Connector.TABLE + ", snapshots: complete");
        load(snapshot(5, "1", "2", "3", "4").subList(1, 4)).succeeded();
        assertThat(current()).isEqualTo("12345");
    }

    /** Each row is the JSON that follows the name of its id. */
    private static List<String> snapshot(int day, String... rows) {
        return IntStream.range(0, rows.length)
                .mapToObj(index -> """
                        {"op": "r", "after": {"id": %s}, "source": {"connector": "postgresql", "table": "items", "ts_ms": %d, "lsn": %d, "snapshot": "%s"}}""".formatted(
                                rows[index],
                                Connector.day(day).toEpochMilli(),
                                day,
                                index == 0 ? "first" : index == rows.length - 1 ? "last" : "true"))
                .toList();
    }

    private Outcome load(List<String> events, String... options) {
        return project.annals(
                "load", ArrayUtils.insert(0, options, project.write(++files + ".jsonl", String.join("\n", events))));
    }

    private String current() {
        return project.show("--as-of", "now").stream()
                .map(row -> row.get("id").asText())
                .collect(joining());
    }
}
