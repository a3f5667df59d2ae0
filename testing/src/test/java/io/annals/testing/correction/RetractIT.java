package io.annals.testing.correction;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.core.Json;
import io.annals.testing.rig.Connector;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a retraction covers when its input comes again, and what the log says of it. */
class RetractIT {
    private static final String TABLE = "columns: {id: INT, v: STRING}, key: [id], time: at, open-end: null";
    private static final String[] SPAN = {"--between", "2024-01-02", "2024-01-03"};

    @TempDir
    Path folder;

    private static String change(String value, int day) {
        return Json.write(Map.of("id", 1, "v", value, "at", "2024-01-0" + day));
    }

    private static Stream<String> values(Project project) {
        return project.show().stream().map(row -> row.get("v").asText());
    }

    @Test
    void itHoldsWhenTheSameRecordsAreReadAgainButNotForRecordsThatAreSentAnew() {
        String topic = Rig.topic(1);
        Project project = new Project(folder).table("topic: " + topic + ", " + TABLE);
        Rig.kafka().send(topic, List.of(change("good", 1), change("bad", 2)));
        project.catchUp();
        project.annals("retract", SPAN).succeeded();

        project.catchUp("--from", "earliest");
        assertThat(values(project)).containsExactly("good");

        // The new topic's record has the offset that was retracted in the old one.
        Rig.deleteTopic(topic);
        Rig.kafka().createTopic(topic, 1);
        Rig.kafka().send(topic, List.of(change("good", 1), change("anew", 2)));
        project.catchUp("--from", "earliest");
        assertThat(values(project)).containsExactly("good", "anew");
    }

    @Test
    void aSpanHoldsWhenItsFileIsReadAgainUntilItIsUndone() {
        Project project = new Project(folder).table(TABLE);
        project.annals("load", project.write("a.jsonl", change("good", 1), change("bad", 2)))
                .succeeded();
        project.annals("retract", ArrayUtils.addAll(SPAN, "--reason", "bad deploy"))
                .ended(0, "retraction 1");

        project.annals("load", "a.jsonl").succeeded();
        project.annals("load", project.write("a.jsonl", change("good", 1), change("bad", 2), change("more", 3)))
                .succeeded();
        assertThat(values(project)).containsExactly("good", "more");
        assertThat(project.brief("--key", "id=1", "--why"))
                .anyMatch(row -> row.contains("a.jsonl:2") && row.contains("retraction 1 (bad deploy)"));

        project.annals("retract", "--undo", "1").succeeded();
        assertThat(values(project)).containsExactly("good", "bad", "more");
        List<JsonNode> log = project.annals("log", "--output", "json").rows();
        assertThat(log)
                .extracting(row -> row.get("kind").asText() + " " + row.get("number"))
                .containsExactly("load 1", "retraction 1", "load 2", "undo 1");
        assertThat(log.get(1).toString()).contains("bad deploy", System.getProperty("user.name"), "has been undone");
    }

    @Test
    void aWrongCallChangesNothing() {
        Project project = new Project(folder).table(TABLE);
        project.annals("load", project.write("a.jsonl", change("good", 2))).succeeded();
        int entries = project.journal().size();

        project.annals("retract", "--between", "2024-01-02", "2024-01-02").ended(2, "is empty");
        project.annals("retract", "--between", "2024-01-03", "2024-01-02").ended(2, "is reversed");
        project.annals("retract", "--between", "2025-01-01", "2025-01-02").ended(1, "no such change");
        project.annals("retract", ArrayUtils.addAll(SPAN, "--columns", "w")).ended(2, "not a column");
        project.annals("retract", ArrayUtils.addAll(SPAN, "--where", "w=1")).ended(2, "not a column");
        project.annals("retract", "--load", "1-2").ended(1, "no load 2");
        project.annals("retract", "--undo", "1").ended(1, "no retraction 1");

        assertThat(project.journal()).hasSize(entries);
    }

    @Test
    void verifyAgreesThatARetractedReadOfASnapshotOpensNoVersion() {
        Connector connector = new Connector("postgresql");
        Project project = new Project(folder).table(Connector.TABLE);
        project.annals(
                        "load",
                        project.write(
                                "a.jsonl",
                                connector.snapshot("items", 2, 1).get(0),
                                connector.change("items", 1, "later", 3)))
                .succeeded();
        project.annals("retract", SPAN).succeeded();

        assertThat(values(project)).containsExactly("later");
        project.annals("verify").succeeded();
    }
}
