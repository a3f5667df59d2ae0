package io.annals.testing.operating;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.dist.EmbeddedKafka;
import io.annals.job.Outcome;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a scheduler goes by: summaries in JSON, limits on rejects, and the rejects that are still open. */
class SchedulerIT {
    @TempDir
    Path folder;

    @Test
    void eachCommandEndsWithOneLineThatSaysWhatItDid() {
        Project project = new Project(folder).table("columns: {id: STRING, v: INT}, key: [id], time: at");
        project.write("a.csv", "id,v,at", "a,1,2024-01-01", "a,2,2024-01-02", "b,1,2024-01-01");

        assertThat(summary(project, 0, "check").at("/tables/0/finding").asText())
                .startsWith("ok. It will be created");
        assertThat(figures(
                        summary(project, 0, "load", "a.csv"), "command", "ok", "read", "opened", "closed", "rejects"))
                .isEqualTo("load true 3 3 1 0");
        JsonNode again = summary(project, 0, "load", "a.csv");
        assertThat(figures(again, "read", "opened")).isEqualTo("0 0");
        assertThat(again.at("/tables/0/loads")).isEmpty();
        assertThat(again.at("/messages/0").asText()).contains("skipped");
        assertThat(figures(summary(project, 0, "retract", "--key", "id=a", "--at", "2024-01-02"), "ended", "removed"))
                .isEqualTo("1 1");
        assertThat(figures(summary(project, 0, "erase", "--key", "id=b", "--yes"), "keys_found", "journal_entries"))
                .isEqualTo("1 1");
        assertThat(figures(summary(project, 0, "verify"), "differing_keys")).isEqualTo("0");

        project.table("columns: {id: STRING, v: INT}, key: [id], time: at, first-version-from: 2000-01-01");
        JsonNode differs = summary(project, 1, "verify");
        assertThat(differs.at("/tables/0/keys").toString()).isEqualTo("[\"id=a\"]");
        assertThat(figures(differs, "ok", "retryable")).isEqualTo("false false");
        assertThat(figures(summary(project, 0, "rebuild"), "added", "removed")).isEqualTo("1 1");
    }

    @Test
    void aFailureSaysWhetherTryingAgainMayHelp() {
        Project project = new Project(folder).table("columns: {id: INT}, key: [id], time: at");
        String hostile = "\u001b[2J\u202e";
        project.write("a.csv", "id,at", hostile + ",2024-01-01");

        Outcome bad = project.annals("load", "a.csv", "--output", "json");
        assertThat(bad.out()).doesNotContain("\u001b", "\u202e").hasLineCount(1);
        assertThat(bad.rows().get(0).get("error").asText()).contains("a.csv:2");
        assertThat(figures(bad.rows().get(0), "ok", "retryable")).isEqualTo("false false");
        assertThat(figures(summary(project, 2, "retract"), "ok", "retryable")).isEqualTo("false false");
        assertThat(summary(project, 2, "rebuild", "--no-such").get("error").asText())
                .contains("--no-such");

        project.table(
                "columns: {id: INT}, key: [id], time: at",
                "catalog: {type: rest, uri: 'http://127.0.0.1:" + EmbeddedKafka.freePort()
                        + "', rest.client.max-retries: 1}");
        assertThat(figures(summary(project, 1, "check"), "ok", "retryable")).isEqualTo("false true");
    }

    @Test
    void aRunFailsPastItsLimitAndItsRejectsStayOpenUntilTheyAreReadWell() {
        String topic = Rig.topic(1);
        String settings = "topic: " + topic + ", key: [id], time: at, columns: {id: INT, v: ";
        Project project = new Project(folder).table(settings + "INT}");
        Rig.kafka().send(topic, List.of(change("1"), change("3000000000"), "not JSON"));

        JsonNode failed = summary(project, 1, "run", "--until-caught-up", "--max-rejects", "1");
        assertThat(figures(failed, "changes", "rejects", "retryable")).isEqualTo("1 2 false");
        assertThat(failed.get("error").asText()).contains("2 rejects", "'annals show pipeline.yaml --rejects --open'");
        project.catchUp("--from", "earliest", "--max-rejects", "2");
        assertThat(project.show("--rejects")).hasSize(4);
        assertThat(open(project, "offset")).containsExactly("1", "2");
        assertThat(open(project, "offset", "--key", "id=1")).containsExactly("1");

        project.table(settings + "BIGINT}").catchUp("--from", "earliest");
        assertThat(open(project, "offset")).containsExactly("2");

        Rig.kafka().send(topic, List.of("nor this"));
        project.annals("run", "--max-rejects", "0").ended(1, "Stopped, with everything committed", "made 1 reject,");
        assertThat(open(project, "offset")).containsExactly("2", "3");
    }

    @Test
    void aLoadPastItsLimitLoadsNothingAndItsRejectsCloseWithTheirCorrection() {
        Project project = new Project(folder).table("columns: {id: INT, v: INT}, key: [id], time: at");
        project.write("a.csv", "id,v,at", "1,x,2024-01-01", "2,x,2024-01-01", "x,1,2024-01-01");

        project.annals("load", "a.csv", "--max-rejects", "2")
                .ended(1, "a.csv:3", "Nothing was loaded, since 3 rejects are more");
        project.annals("show").ended(1);
        project.annals("load", "a.csv", "--max-rejects", "2", "--on-bad-record", "fail")
                .ended(2);
        project.annals("load", "a.csv", "--max-rejects", "3").succeeded();

        // The first line is corrected, the second is of another key, and the third is as bad as it was.
        project.write("a.csv", "id,v,at", "1,1,2024-01-01", "3,1,2024-01-01", "x,1,2024-01-01");
        project.annals("load", "a.csv", "--max-rejects", "1").succeeded();
        assertThat(open(project, "load line")).containsExactly("1 3", "2 4");
        project.annals("retract", "--load", "2").succeeded();
        assertThat(open(project, "load line")).containsExactly("1 2", "1 3", "1 4");
        project.annals("retract", "--load", "1").succeeded();

        project.annals("load", project.write("b.csv", "id,v", "1,x"), "--extract", "2024-02-01", "--max-rejects", "1")
                .succeeded();
        assertThat(open(project, "load line")).containsExactly("3 2");
        project.annals("load", project.write("c.csv", "id,v", "1,1"), "--extract", "2024-02-01")
                .succeeded();
        assertThat(open(project, "load line")).isEmpty();
    }

    private static String change(String value) {
        return "{\"id\":1,\"at\":\"2024-01-01\",\"v\":" + value + "}";
    }

    private static List<String> open(Project project, String columns, String... options) {
        return project.show(ArrayUtils.addAll(options, "--rejects", "--open")).stream()
                .map(row -> figures(row, columns.split(" ", -1)))
                .toList();
    }

    private static JsonNode summary(Project project, int status, String command, String... options) {
        List<JsonNode> lines = project.annals(command, ArrayUtils.addAll(options, "--output", "json"))
                .ended(status)
                .rows();
        assertThat(lines).hasSize(1);
        return lines.get(0);
    }

    private static String figures(JsonNode summary, String... names) {
        return Stream.of(names).map(name -> summary.get(name).asText()).collect(joining(" "));
    }
}
