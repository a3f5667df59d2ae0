package io.annals.testing.input;

import static io.annals.testing.rig.Specs.json;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.evolve.RecordShape;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.SchemaTypes;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.schema.AvroNames;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Specs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.iceberg.avro.AvroSchemaUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which field fills which column. */
class ColumnsTest {
    private static final String AUTO = "columns: auto, key: [id], open-end: null";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            STRING  | DELETE | ' Delete ' | DELETE
            STRING  | ' d'   | 'D'        | DELETE
            STRING  | D      | 'Done'     | CHANGE
            STRING  | T      | 'Y'        | CHANGE
            STRING  | true   | 'Y'        | DELETE
            BOOLEAN | true   | 1          | DELETE
            BOOLEAN | true   | 'no'       | CHANGE
            """)
    void aMarkOfADeleteCountsInAnyLetterCaseAndAsItsBoolean(
            String type, String mark, String value, ChangeEntry.Kind kind) {
        Decoding decoding = Decoding.of(
                "columns: {id: INT, v: " + type + "}, key: [id], time: at, delete-when: {v: [" + mark + "]}");

        assertThat(decoding.change(json("{'id': 1, 'at': '2024-01-01', 'v': " + value + "}"))
                        .kind())
                .isEqualTo(kind);
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "{id: INT, tier: STRING}"})
    void aHistoryThatDidNotTrackTheFieldOfItsDeletesGetsItsVersionsFromTheNextWriter(String columns) {
        String settings = "columns: " + columns + ", key: [id], open-end: null, delete-when: {tier: [void]}";
        Project project = new Project(folder).table(settings + ", untracked: [tier]");
        project.annals("load", project.write("a.csv", "id,tier", "1,new"), "--at", "2024-01-01")
                .succeeded();
        project.annals("load", project.write("b.csv", "id,tier", "1,paid"), "--at", "2024-01-02")
                .succeeded();
        assertThat(project.brief()).containsExactly("1 new 2024-01-01 null true");

        project.table(settings)
                .annals("load", project.write("c.csv", "id,tier", "2,void"), "--at", "2024-01-03")
                .succeeded();

        assertThat(project.brief()).containsExactly("1 new 2024-01-01 2024-01-02 false", "1 paid 2024-01-02 null true");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            Code   | code   | 'code': 'x'                | null
            Code   | code   | 'Code': 'x'                | x
            Code   | code   | ' code': 'x'               | null
            Code   | code   | 'CODE': 'x'                | bad: a field could be
            A.code | a.code | 'a': {'code': 'x'}         | null
            a.Code | a.code | 'a': {'code': 'x'}         | null
            A.one  | a.two  | 'a': {'one': 'x', 'two': 1} | x
            Code   | other  | 'code': 'x'                | x
            """)
    void aColumnTakesAnotherSpellingUnlessThatHasItsOwnColumn(String own, String other, String fields, String shown) {
        Decoding decoding = Decoding.of("columns: {id: INT, v: {type: STRING, from: " + own
                + "}, w: {type: STRING, from: " + other + "}}, key: [id], time: at");

        assertThat(decoding.shown(json("{'id': 1, 'at': '2024-01-01', " + fields + "}")))
                .startsWith(shown);
    }

    @Test
    void aSecondSpellingIsNotDroppedWhereColumnsAreAdded() {
        Project project = new Project(folder).table("columns: {code: STRING}, new-columns: add, key: [id]");

        project.annals("load", project.write("a.csv", "id,code,Code", "1,a,b"), "--at", "2024-01-01")
                .ended(1, "but for letter case");
    }

    @Test
    void theOtherFieldsOfAnObjectInAListOfFieldsAreNamedAsLeftOut() {
        Project project = new Project(folder)
                .table("columns: {id: INT, v: {type: STRING, from: [name.common, name]}}, key: [id]");
        String file = project.write("a.jsonl", json("{'id': 1, 'name': {'common': 'A', 'official': 'B'}}"));

        project.annals("load", file, "--at", "2024-01-01", "--dry-run").ended(0, "left out: name.official");
    }

    @Test
    void aTypeThatHoldsOnlyNullsLeavesTheColumnToTheFirstValue() throws IOException {
        Project project = new Project(folder).table(AUTO);
        String list = "optional group tags (LIST) { repeated group list { optional %s; } }";
        ParquetFiles.write(
                folder.resolve("a.parquet"),
                "required int32 id; optional int32 n (UNKNOWN); optional group r { optional int32 a (UNKNOWN); } "
                        + list.formatted("int32 element (UNKNOWN)"),
                List.of(row -> row.add("id", 1)));
        ParquetFiles.write(
                folder.resolve("b.parquet"),
                "required int32 id; optional double n; optional group r { optional binary a (STRING); } "
                        + list.formatted("binary element (STRING)"),
                List.of(row -> {
                    row.append("id", 1).append("n", 1.5).addGroup("r").add("a", "x");
                    row.addGroup("tags").addGroup("list").add("element", "y");
                }));

        assertThat(project.annals("load", "a.parquet", "--extract", "2024-01-01")
                        .succeeded()
                        .err())
                .doesNotContain("Warning");
        project.annals("load", "b.parquet", "--extract", "2024-01-02").succeeded();
        project.annals("load", "a.parquet", "--extract", "2024-01-03").succeeded();

        assertThat(project.brief())
                .containsExactly(
                        "1 null null null 2024-01-01 2024-01-02 false",
                        "1 1.5 {\"a\":\"x\"} [\"y\"] 2024-01-02 2024-01-03 false",
                        "1 null null null 2024-01-03 null true");
    }

    /** A schema does not say how many decimals an instant has. SQL Server's may have seven, and PostgreSQL's at most six. */
    @ParameterizedTest
    @CsvSource({
        "sqlserver, .1234567, 2024-01-01T10:00:00.1234567+01:00",
        "postgresql, .123456, 2024-01-01T09:00:00.123456Z"
    })
    void anAddedColumnLosesNoDecimalOfAnInstant(String connector, String decimals, String stored) {
        Project project = new Project(folder).table(AUTO + ", format: debezium-json");
        String event = json(
                "{'schema': {'fields': [{'field': 'after', 'type': 'struct', 'fields': [{'field': 'id', 'type': 'int32'},"
                        + " {'field': 'at', 'type': 'string', 'name': 'io.debezium.time.ZonedTimestamp'}]}]}, 'payload': {'op': 'c',"
                        + " 'after': {'id': 1, 'at': '2024-01-01T10:00:00" + decimals
                        + "+01:00'}, 'source': {'connector': '" + connector
                        + "', 'ts_ms': 0, 'lsn': 1, 'commit_lsn': '0:0:1'}}}");

        project.annals("load", project.write("a.jsonl", event)).succeeded();

        assertThat(project.brief()).containsExactly("1 " + stored + " 1970-01-01 null true");
    }

    @Test
    void avrosTypeNullGetsNoColumnEither() {
        Schema schema = new Schema.Parser()
                .parse(
                        json(
                                "{'type': 'record', 'name': 'r', 'fields': [{'name': 'id', 'type': 'int'}, {'name': 'n', 'type': 'null'}]}"));
        InputOptions options = Specs.table(AUTO).options();

        assertThat(RecordShape.typed(options, SchemaTypes.LOSSLESS.fields(schema))
                        .fields(options.privacy()))
                .extracting(field -> field.source().field())
                .containsExactly("id");
    }

    @ParameterizedTest
    @ValueSource(strings = {"1", "_1", "1a", "a b", "-a", "é", "٣", "a😀", "a.b"})
    void namesInFilesAreThoseThatIcebergGives(String name) {
        assertThat(AvroNames.of(name)).isEqualTo(AvroSchemaUtil.makeCompatibleName(name));
    }

    @Test
    void addedColumnsGetNamesThatDifferInFilesToo() {
        Project project = new Project(folder).table(AUTO);
        project.annals("load", project.write("a.csv", "id,1,_1,a_x20b,a b", "7,w,x,y,z"), "--at", "2024-01-01")
                .succeeded();

        assertThat(project.show().get(0).toString()).contains(json("'1':'w','_1_':'x','a_x20b':'y','a b_':'z'"));
    }

    @Test
    void declaredNamesThatIcebergWouldMakeTheSameKeepTheirValues() {
        Project project = new Project(folder)
                .table(
                        "columns: {1: INT, _1: STRING, r: 'ARRAY<ROW<`a b` INT, a_x20b STRING>>'}, key: [1], open-end: null");
        for (int day = 1; day <= 2; day++) {
            String row = json("{'1': 7, '_1': 'x', 'r': [{'a b': " + day + ", 'a_x20b': 'y'}]}");
            project.annals("load", project.write("a.jsonl", row), "--at", "2024-01-0" + day)
                    .succeeded();
        }

        assertThat(project.brief())
                .containsExactly(
                        json("7 x [{'a b':1,'a_x20b':'y'}] 2024-01-01 2024-01-02 false"),
                        json("7 x [{'a b':2,'a_x20b':'y'}] 2024-01-02 null true"));
    }

    @Test
    void aColumnThatLaterFilesHaveLostIsNullInWhatInitDrafts() {
        Project project = new Project(folder);
        project.write("in/2024-01-01.csv", "id,city", "1,Oslo", "2,Oslo");
        project.write("in/2024-01-02.csv", "id", "1", "2");
        project.write(Project.FILE, project.call("init", "in").succeeded().out());

        assertThat(project.annals("load", "in", "--extract-per-file")
                        .succeeded()
                        .err())
                .doesNotContain("Warning");

        assertThat(project.brief("--key", "id=1"))
                .containsExactly("1 Oslo 2024-01-01 2024-01-02 false", "1 null 2024-01-02 9999-12-31 true");
    }

    @Test
    void nullIfMissingHoldsUnderPartialUpdatesAndIsPartOfAFingerprintOnlyWhereItIsSet() {
        String settings = "key: [id], time: at, partial-updates: absent, columns: {id: INT, v: {type: INT%s}}";
        Decoding decoding = Decoding.of(settings.formatted(", null-if-missing: true"));

        assertThat(decoding.shown(json("{'id': 1, 'at': '2024-01-01'}"))).isEqualTo("null");
        assertThat(Specs.table(settings.formatted("")).inputFingerprint())
                .contains(json("[['id','INT','id'],['v','INT','v']]"))
                .isNotEqualTo(decoding.table().inputFingerprint());
    }
}
