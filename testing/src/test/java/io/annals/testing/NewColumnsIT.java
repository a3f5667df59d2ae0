package io.annals.testing;

import static io.annals.testing.rig.Specs.json;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.DebeziumEvents;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a field that no column takes does, in loads and on Kafka. */
class NewColumnsIT {
    private static final String AUTO = "columns: auto, key: [id], time: at, open-end: null";

    @TempDir
    Path folder;

    @Test
    void aLoadAddsColumnsAsTextUnlessItIsRefusedOrADryRun() {
        Project project = new Project(folder).table(AUTO);
        project.annals("load", project.write("none.csv", "code,at", "1,2024-01-01"))
                .ended(1, "no field for the key");
        project.annals("load", project.write("a.csv", "id,Zip Code,at", "1,007,2024-01-01"))
                .succeeded();
        String next = project.write(
                "b.jsonl", json("{'id': 1, 'zip code': '007', 'price': 1.10, 'tags': {'a': [1]}, 'at': '2024-01-02'}"));
        project.annals("load", next, project.write("bad.jsonl", json("{'id': 1, 'other': 1, 'at': 'never'}")))
                .ended(1, "Nothing was loaded");
        assertThat(project.annals("load", next, "--dry-run").succeeded().out()).contains("price", "1.10");
        assertThat(project.brief()).containsExactly("1 007 2024-01-01 2024-01-01 null true");

        project.annals("load", next).succeeded();
        assertThat(project.brief())
                .containsExactly(
                        "1 007 2024-01-01 null null 2024-01-01 2024-01-02 false",
                        "1 007 2024-01-02 1.10 {\"a\":[1]} 2024-01-02 null true");
        project.table(AUTO + ", exclude: [price]")
                .annals("load", project.write("c.csv", "id,price,at", "1,9,2024-01-03"))
                .ended(0, "null in new versions: price");
        assertThat(project.brief("--as-of", "2024-01-03"))
                .containsExactly("1 null 2024-01-03 null null 2024-01-03 null true");
    }

    @ParameterizedTest
    @ValueSource(strings = {"abc", "acb", "bac", "bca", "cab", "cba"})
    void aPartialUpdateFromBeforeAColumnLeavesItAsItWas(String order) {
        Map<Character, String> records = Map.of(
                'a',
                "{'id': 1, 'x': 'one', 'at': '2024-01-01'}",
                'b',
                "{'id': 1, 'y': 'two', 'at': '2024-01-02'}",
                'c',
                "{'id': 1, 'z': 'three', 'at': '2024-01-03'}");
        Project project = new Project(folder).table(AUTO + ", partial-updates: absent");
        order.chars()
                .forEach(name -> project.annals("load", project.write("in.jsonl", json(records.get((char) name))))
                        .succeeded());
        assertThat(project.show().stream()
                        .map(row -> Stream.of("x", "y", "z")
                                .map(name -> row.get(name).asText())
                                .collect(joining(" "))))
                .containsExactly("one null null", "one two null", "one two three");
        project.annals("rebuild").ended(0, "already agrees");
        if (order.equals("cba")) {
            project.annals("verify").succeeded();
        }
    }

    @Test
    void textIsNotLoadedBesideTypedColumns() {
        String topic = Rig.topic(1);
        Rig.kafka().send(List.of(DebeziumEvents.change(topic, 1, 1, "id", 1, "n", 5)));
        String settings = "topic: " + topic + ", format: debezium-json, open-end: null, columns: ";
        Project project = new Project(folder).table(settings + "auto");
        project.catchUp();
        String[] load = {project.write("a.csv", "id,n,note", "1,6,new"), "--extract", "2024-01-02"};
        project.annals("load", load).ended(1, "has other types for n", "new-columns: add");
        project.table(settings + "{n: INT}, new-columns: add")
                .annals("load", load)
                .succeeded();
        assertThat(project.brief())
                .containsExactly("1 5 null 2024-01-01 2024-01-02 false", "1 6 new 2024-01-02 null true");
    }

    @Test
    void driftIsNamedOrStopsTheJobAndAListInFromFollowsARename() {
        String topic = Rig.topic(1);
        Rig.kafka()
                .send(List.of(
                        DebeziumEvents.change(topic, 1, 1, "id", 1, "name", "A"),
                        DebeziumEvents.change(topic, 2, 1, "id", 1, "title", "A")));
        String settings =
                "topic: " + topic + ", format: debezium-json, key: [id], open-end: null, columns: {id: INT, name: ";
        String[] drift = {
            "in shop.items, these fields are not in 'columns', and are left out: title", "which are null there: name"
        };
        new Project(folder.resolve("warn"))
                .table(settings + "STRING}")
                .annals("check")
                .ended(0, drift);
        new Project(folder.resolve("warn")).catchUp().ended(0, drift);

        Project project = new Project(folder).table(settings + "STRING}, new-columns: fail");
        project.annals("run", "--until-caught-up").ended(1, "offset 1: no column takes the field", "title");
        assertThat(project.table(settings + "{type: STRING, from: [title, name]}}, new-columns: fail")
                        .catchUp()
                        .err())
                .doesNotContain("Warning");
        assertThat(project.brief()).containsExactly("1 A 2024-01-01 null true");
    }

    @Test
    void aFieldMayHaveTheNameOfAPartitionField() {
        Project project = new Project(folder).table(AUTO + ", partition-by: ['bucket(2, id)']");
        project.annals("load", project.write("a.csv", "id,at", "1,2024-01-01")).succeeded();
        project.annals("load", project.write("b.csv", "id,id_bucket,at", "1,x,2024-01-02"))
                .succeeded();
        assertThat(project.show().get(1).get("id_bucket_").asText()).isEqualTo("x");
    }
}
