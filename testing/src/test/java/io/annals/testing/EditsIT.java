package io.annals.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Edits to the pipeline file of a table that has data. */
class EditsIT {
    private final String topic = Rig.topic(1);
    private Project project;

    @BeforeEach
    void fill(@TempDir Path folder) {
        project = new Project(folder);
        edit("id: INT, tier: STRING, home: ROW<city STRING>", "");
        send("1, \"tier\": \"A\", \"home\": {\"city\": \"Oslo\"}", 1);
        send("1, \"tier\": \"B\", \"home\": {\"city\": \"Oslo\"}", 2);
        project.catchUp();
    }

    private void edit(String columns, String more) {
        project.table("topic: " + topic + ", columns: {" + columns + "}, key: [id], time: at, open-end: null, " + more);
    }

    private void send(String fields, int day) {
        Rig.kafka().send(topic, List.of("{\"id\": " + fields + ", \"at\": \"2024-01-0" + day + "\"}"));
    }

    @Test
    void addingAndWideningKeepTheStateAndMakeNoVersion() {
        edit("note: STRING, id: BIGINT, tier: STRING, home: 'ROW<zip INT, city STRING>'", "partition-by: [tier]");
        send("1, \"tier\": \"B\", \"home\": {\"city\": \"Oslo\"}", 3);
        send("1, \"tier\": \"B\", \"home\": {\"city\": \"Oslo\"}, \"note\": \"new\"", 4);
        send("99999999999", 1);

        project.catchUp().ended(0, "Going on from the last checkpoint", "null in the past: note");

        assertThat(project.brief())
                .containsExactly(
                        "1 A {\"city\":\"Oslo\",\"zip\":null} null 2024-01-01 2024-01-02 false",
                        "1 B {\"city\":\"Oslo\",\"zip\":null} null 2024-01-02 2024-01-04 false",
                        "1 B {\"city\":\"Oslo\",\"zip\":null} new 2024-01-04 null true",
                        "99999999999 null null null 2024-01-01 null true");
        assertThat(project.<Stream<String>>look(
                        tables -> tables.history().schema().columns().stream().map(NestedField::name)))
                .containsExactly("id", "tier", "home", "note", "valid_from", "valid_to", "is_current");
        project.annals("rebuild").ended(0, "already agrees");
    }

    @Test
    void aDroppedColumnKeepsItsPastAndMakesNoVersion() {
        edit("id: INT, home: ROW<city STRING>", "");
        send("1, \"tier\": \"C\", \"home\": {\"city\": \"Oslo\"}", 3);
        send("1, \"tier\": \"C\", \"home\": {\"city\": \"Rome\"}", 4);

        project.catchUp().ended(0, "Going on from the last checkpoint");

        assertThat(project.brief())
                .containsExactly(
                        "1 A {\"city\":\"Oslo\"} 2024-01-01 2024-01-02 false",
                        "1 B {\"city\":\"Oslo\"} 2024-01-02 2024-01-04 false",
                        "1 null {\"city\":\"Rome\"} 2024-01-04 null true");
        project.annals("verify").succeeded();
    }

    @Test
    void lateChangesLeaveADroppedColumnsPastAloneUntilItIsDeclaredAgain() {
        edit("id: INT, tier: STRING", "");
        send("1, \"tier\": \"B\"", 5);
        project.catchUp();
        edit("id: INT", "");
        send("1", 3);
        send("1", 6);
        List<String> before = project.brief();

        project.catchUp().ended(0, "Going on from the last checkpoint");
        assertThat(project.brief()).isEqualTo(before).hasSize(2);

        edit("id: INT, tier: STRING", "");
        project.annals("rebuild").succeeded();
        assertThat(project.show())
                .extracting(row -> row.get("tier").asText())
                .containsExactly("A", "B", "null", "B", "null");
        project.annals("verify").succeeded();
    }

    @Test
    void newTrackingRebuildsThePastEvenFromASavepoint() throws IOException {
        String settings = "topic: " + topic
                + ", columns: {id: INT, tier: STRING, home: ROW<city STRING>}, key: [id], time: at, open-end: null, untracked: [tier]";
        project.table(settings, "flink: {execution.state-recovery.path: 'file://" + project.lastSavepoint() + "'}");
        project.catchUp().ended(0, "building state from the tables");

        assertThat(project.brief()).containsExactly("1 A {\"city\":\"Oslo\"} 2024-01-01 null true");
    }

    @Test
    void aTopicCanBeReplacedAndPutBackAcrossASavepoint() throws IOException {
        send("1, \"tier\": \"C\"", 3);
        String settings = ", columns: {id: INT, tier: STRING}, key: [id], time: at, open-end: null";
        project.table(
                "topic: " + Rig.topic(1) + settings,
                "flink: {execution.state-recovery.path: 'file://" + project.lastSavepoint() + "'}");
        project.catchUp().ended(0, " 0 changes");

        project.table("topic: " + topic + settings).catchUp().ended(0, " 1 change");

        assertThat(project.journal()).hasSize(3);
    }

    @Test
    void whatCannotBeAppliedIsRefusedTogetherBeforeAnythingIsWritten() {
        Function<Tables, Object> all = tables ->
                List.of(tables.history().schema().toString(), tables.journal().properties());
        Object before = project.look(all);
        project.table("topic: " + topic
                + ", columns: {id: INT, more: INT, tier: INT, home: ROW<zip INT>}, key: [id, more], time: at, scd: 1");

        project.annals("run").ended(2, "a key is fixed", "tier is stored as STRING", "home.city", "another 'scd'");

        edit("id: INT, tier: STRING, home: ROW<city STRING>", "");
        assertThat(project.look(all)).isEqualTo(before);
    }
}
