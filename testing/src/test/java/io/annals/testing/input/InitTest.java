package io.annals.testing.input;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.value.Column;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.stream.IntStream;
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
                    # If the files are full extracts whose rows should count at that time, add extract-rows: own-time
                """);
    }

    @Test
    void anAmountIsNoKeyAndARepeatedIdIsNamed() {
        String yaml = init("s.csv", "uuid,amount,note,_deleted", "a,1.5,x,false", "a,2,y,true");

        assertThat(yaml).contains("key: [note]  # guessed, but \"uuid\" is likelier", "# If _deleted marks deletes");
    }

    @Test
    void severalFilesGiveRenamedAndMissingColumnsAndAKeyThatIsUniqueInEach() {
        Project project = new Project(folder);
        project.write("in/2024-01-01.csv", "Symbol,Name,Since", "A,Aa,14 Mar 2021", "B,Bb,", "C,Cc,", "ragged");
        project.write(
                "in/2024-01-02.csv",
                "Symbol,Security,Since,City",
                "A,Aa,2021/03/14,Oslo",
                "B,Bb,,Oslo",
                "C,Cc,,",
                "C,Cd,,");
        String yaml = project.call("init", "in").ended(0, "2024-01-01.csv:5").out();
        assertThat(yaml)
                .contains(
                        "Security: {type: \"STRING\", from: [\"Security\", \"Name\"]}  # guessed",
                        "Since: DATE  # guessed",
                        "City: {type: \"STRING\", null-if-missing: true}  # guessed",
                        "key: [Security]  # guessed");
        project.write(Project.FILE, yaml);
        project.annals("load", "in", "--extract-per-file", "--on-bad-record", "reject")
                .ended(1, "2024-01-01.csv:5");
    }

    @Test
    void withNoUniqueFieldTheKeyIsLeftToTheUser() {
        Project project = new Project(folder);
        assertThat(project.call("init", project.write("a.csv", "id,n", "1,1.5", "1,2.5"))
                        .succeeded()
                        .out())
                .contains("n: DECIMAL", "# Add a 'key'")
                .doesNotContain("key: ");
    }

    @Test
    void aKeyMustBeUniqueBeyondTheSample() {
        String rows = IntStream.range(0, 6000)
                .mapToObj(row -> row % 5999 + ",n" + row)
                .collect(joining("\n"));
        assertThat(init("a.csv", "id,name", rows)).contains("key: [name]");
    }

    @Test
    void aDbtSnapshotAndAnAnswerOfAnApiAreRecognised() {
        assertThat(init(
                        "snapshot.csv",
                        "id,tier,dbt_scd_id,dbt_updated_at,dbt_valid_from,dbt_valid_to",
                        "1,a,x,2024-01-01,2024-01-01 00:00:00,2024-02-01 00:00:00",
                        "1,b,y,2024-02-01,2024-02-01 00:00:00,"))
                .contains("key: [id]", "--versions", "valid-from: dbt_valid_from")
                .doesNotContain("dbt_scd_id");
        new Project(folder).annals("load", "snapshot.csv", "--versions").ended(0, "2 opened");
        assertThat(init(
                        "page.json",
                        "{\"page\": 1, \"tags\": [], \"data\": {\"items\": [",
                        "{\"id\": 1}, {\"id\": 2}]}}"))
                .contains("json: {records: \"data.items\"}  # guessed", "key: [id]");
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

    @Test
    void flattenedEventsAreReadByWhatDebeziumAdded() {
        String yaml = init(
                "events.jsonl",
                "{\"code\": 1, \"n\": 5, \"__source_ts_us\": 1704067200000000, \"__lsn\": 10, \"__deleted\": \"false\"}",
                "{\"code\": 1, \"n\": null, \"__source_ts_us\": 1704153600000000, \"__lsn\": 11, \"__deleted\": \"true\"}");

        assertThat(yaml).contains("key: [code]", "sequence: [__lsn]");
        Project project = new Project(folder);
        project.annals("load", "events.jsonl").succeeded();
        assertThat(project.brief()).containsExactly("1 5 2024-01-01 2024-01-02 false");
    }
}
