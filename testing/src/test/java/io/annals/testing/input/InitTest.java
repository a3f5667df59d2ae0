package io.annals.testing.input;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.value.Column;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InitTest {
    @TempDir
    Path folder;

    private String init(String file, String... lines) {
        Project project = new Project(folder);
        String yaml =
                project.call("init", project.write(file, lines)).succeeded().out();
        project.write(Project.FILE, yaml);
        project.annals("check").succeeded();
        return yaml;
    }

    @Test
    void aCsvFileGivesGuessesThatAreMarked() {
        String yaml = init(
                "customers-2024-01-31.csv",
                "All customers",
                "Name;customer id;zip;price;updated at",
                "a;1;0150;1.5;2024-01-01 10:00:00Z",
                "b;2;;2;2024-01-02");

        assertThat(yaml).isEqualTo("""
                tables:
                  history.customers:
                    columns:
                      Name: STRING  # guessed
                      customer id: BIGINT  # guessed
                      zip: STRING  # guessed
                      price: DECIMAL(38, 9)  # guessed
                      updated at: TIMESTAMP_LTZ(6)  # guessed
                    key: [customer id]  # guessed
                    time: updated at  # guessed: it must say when each change happened
                """);
    }

    @Test
    void anAmountIsNoKeyAndARepeatedIdIsNamed() {
        String yaml = init("s.csv", "uuid,amount,note,_deleted", "a,1.5,x,false", "a,2,y,true");

        assertThat(yaml).contains("key: [note]  # guessed, but \"uuid\" is likelier", "# If _deleted marks deletes");
    }

    @Test
    void oddNamesStayText() {
        init(
                "odd.jsonl",
                "{\"id\": 1, \"a: b #\": {\"x`y\": [1]}, \"${HOME}\": true, \"a.b\": null, \"valid_from\": \"x\", \"null\": 1}");

        assertThat(new Project(folder).pipeline().single().options().columns())
                .extracting(Column::from)
                .containsExactly("id", "a: b #", "${HOME}", "a.b", "valid_from", "null");
    }

    @Test
    void aSchemaLeavesNothingToGuessButTheKey() {
        String yaml = init("events.jsonl", """
                {"schema": {"fields": [{"field": "after", "type": "struct", "fields": [{"field": "id", "type": "int32"}, \
                {"field": "day", "type": "int32", "name": "io.debezium.time.Date"}]}]}, \
                "payload": {"op": "c", "source": {}, "after": {"id": 1, "day": 5}}}""");

        assertThat(yaml)
                .contains("format: debezium-json\n", "id: INT\n", "day: DATE\n", "key: [id]  # guessed\n")
                .doesNotContain("time:");
    }
}
