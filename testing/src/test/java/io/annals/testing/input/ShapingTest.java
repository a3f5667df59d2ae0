package io.annals.testing.input;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.rig.Connector;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Specs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables with {@code expr} and {@code where}, through the commands. */
class ShapingTest {
    private static final String LOWER_KEY =
            "key: [code], columns: {code: {type: STRING, expr: LOWER(TRIM(code))}, tier: STRING}, ";

    @TempDir
    Path folder;

    private Project project(String settings) {
        return new Project(folder).table(settings);
    }

    private static String event(String op, int day, int lsn, String tier, String text) {
        return Specs.json("{'op': '" + op + "', 'source': {'connector': 'postgresql', 'ts_ms': "
                + Connector.day(day).toEpochMilli() + ", 'lsn': " + lsn + "}, 'after': {'id': 1, 'tier': '" + tier
                + "', 'text': '" + text + "'}}");
    }

    @Test
    void aRowThatFailsTheFilterIsNoPartOfAnExtractAndAFileMustHaveTheFields() {
        Project project = project(LOWER_KEY + "where: kind IS DISTINCT FROM 'Subtotal'");
        project.write("in/2024-01-01.csv", "Code,tier,kind", "A,gold,", "B,gold,", ",,Subtotal", "Total,,Subtotal");
        project.write("in/2024-01-02.csv", "code,tier,kind", " a,gold,", "B,gold,Subtotal");

        project.annals("load", "in", "--extract-per-file")
                .ended(0, "6 read, 1 unchanged", "fail 'where', left out: 3.");
        assertThat(project.brief())
                .containsExactly("a gold 2024-01-01 9999-12-31 true", "b gold 2024-01-01 2024-01-02 false");
        project.annals("load", project.write("c.csv", "code,tier", "a,x"), "--extract", "2024-01-03")
                .ended(1, "c.csv:1: there is no column kind", "null-if-missing");
        project.annals("load", project.write("d.csv", "id,tier,kind", "a,x,"), "--extract", "2024-01-03")
                .ended(1, "there is no column code");
        project.table(LOWER_KEY.replace("tier: STRING", "tier: STRING, kind: {type: STRING, null-if-missing: true}")
                + "where: kind IS DISTINCT FROM 'Subtotal'");
        project.annals("load", "c.csv", "--extract", "2024-01-03").ended(0, "1 opened");
    }

    @Test
    void aFileOfChangesThatLacksTheFiltersFieldDeletesNothingButItsDeletes() {
        Project project = project(LOWER_KEY + "time: at, where: tier <> 'test', delete-when: {op: [D]}");
        project.annals("load", project.write("a.csv", "code,tier,at", "a,gold,2024-01-01", "b,gold,2024-01-01"))
                .succeeded();

        project.annals(
                        "load",
                        project.write("b.csv", "code,at,op", "A,2024-01-02,D", "B,2024-01-02,U"),
                        "--on-bad-record",
                        "reject")
                .ended(0, "1 rejected");

        assertThat(project.brief())
                .containsExactly("a gold 2024-01-01 2024-01-02 false", "b gold 2024-01-01 9999-12-31 true");
    }

    @Test
    void anEditedExpressionReadsAFileAgain() {
        Project project = project(LOWER_KEY + "time: at");
        project.annals("load", project.write("a.csv", "code,tier,at", "a,Gold,2024-01-01", "b,test,2024-01-01"))
                .succeeded();

        project.table(LOWER_KEY.replace("tier: STRING", "tier: {type: STRING, expr: UPPER(tier)}") + "time: at")
                .annals("load", "a.csv")
                .succeeded();
        assertThat(project.brief())
                .containsExactly("a GOLD 2024-01-01 9999-12-31 true", "b TEST 2024-01-01 9999-12-31 true");
        project.table(LOWER_KEY + "time: at, where: tier <> 'test'")
                .annals("load", "a.csv")
                .succeeded();
        assertThat(project.brief()).containsExactly("a Gold 2024-01-01 9999-12-31 true");
        project.annals("verify").succeeded();
    }

    @Test
    void checkRefusesWhatTextCannotDoAndParquetBringsItsOwnTypes() throws IOException {
        Project project = project("key: [id], columns: {id: INT, total: {type: BIGINT, expr: price * count_}}");
        ParquetFiles.write(
                folder.resolve("a.parquet"),
                "required int32 id; required int64 price; required int32 count_;",
                List.of(row -> row.append("id", 1).append("price", 7L).append("count_", 3)));

        project.annals("check").ended(1, "pipeline.yaml:", "Cannot apply '*'", "price is a STRING", "CAST");
        project.annals("load", project.write("a.csv", "id,price,count_", "1,7,3"), "--extract", "2024-01-01")
                .ended(1, "pipeline.yaml:", "Cannot apply '*'");
        project.annals("load", "a.parquet", "--extract", "2024-01-01").succeeded();
        assertThat(project.brief()).containsExactly("1 21 2024-01-01 9999-12-31 true");
    }

    @Test
    void anAddedColumnIsForAFieldOfTheFilterAndNotForOneOfAnExpression() {
        Project project = project(
                "key: [id], new-columns: add, columns: {id: {type: STRING, expr: LOWER(`Domain Name`)}}, where: kind <> 'x'");

        project.annals("load", project.write("a.csv", "Domain Name,kind", "A,site", "B,x"), "--extract", "2024-01-01")
                .succeeded();

        assertThat(project.brief()).containsExactly("a site 2024-01-01 9999-12-31 true");
    }

    @Test
    void aSinksRowsAreShapedAsRecordsAre() {
        Project project = project(LOWER_KEY + "time: since, where: tier <> 'test'");

        project.annals(
                        "sql",
                        "CREATE TEMPORARY TABLE h (code STRING, tier STRING, since DATE) WITH ('connector' = 'annals', 'pipeline' = 'pipeline.yaml');"
                                + " INSERT INTO h VALUES ('A', 'gold', DATE '2024-01-01'), (' a', 'test', DATE '2024-01-02')")
                .succeeded();

        assertThat(project.brief()).containsExactly("a gold 2024-01-01 2024-01-02 false");
    }

    @Test
    void erasuresHoldForComputedValues() {
        Project project = project(
                "key: [code], time: at, columns: {code: {type: STRING, expr: LOWER(code)}, tier: {type: STRING, expr: UPPER(level)}, note: STRING}");
        project.annals(
                        "load",
                        project.write("a.csv", "code,level,note,at", "A,gold,x,2024-01-01", "B,tin,y,2024-01-01"))
                .succeeded();
        project.annals("erase", "--key", "code=a", "--yes").succeeded();
        project.annals("erase", "--columns", "note", "--where", "tier=TIN", "--yes")
                .succeeded();

        project.annals(
                        "load",
                        project.write("b.csv", "code,level,note,at", "A,gold,x,2024-01-02", "C,Tin,z,2024-01-02"))
                .succeeded();

        assertThat(project.brief())
                .containsExactly("b TIN null 2024-01-01 9999-12-31 true", "c TIN null 2024-01-02 9999-12-31 true");
    }

    @Test
    void anErasureHoldsWhenItsKeyGetsAnExpressionOrAnother() {
        String table = "key: [id], time: at, columns: {id: %s}";
        Project project = project(table.formatted("STRING"));
        project.annals("load", project.write("a.csv", "id,at", "Aa,2024-01-01", "Bb,2024-01-01"))
                .succeeded();
        project.annals("erase", "--key", "id=Aa", "--yes").succeeded();

        project.table(table.formatted("{type: STRING, expr: LOWER(id)}"))
                .annals("load", "a.csv")
                .succeeded();
        assertThat(project.brief()).containsExactly("bb 2024-01-01 9999-12-31 true");
        project.annals("erase", "--key", "id=bB", "--yes").ended(0, "may still be in the table", "id has an 'expr'");
        project.annals("erase", "--key", "id=bb", "--yes").succeeded();

        String upper = "{type: STRING, expr: UPPER(id)}";
        project.write("b.csv", "id,at", "Aa,2024-01-02", "Bb,2024-01-02", "Cc,2024-01-02");
        project.table(table.formatted(upper))
                .annals("load", "b.csv")
                .ended(1, "without that expression", "in a further one");
        project.table(table.formatted(upper + ", old: {type: STRING, expr: LOWER( id )}"))
                .annals("load", "b.csv")
                .succeeded();
        assertThat(project.brief()).containsExactly("CC cc 2024-01-02 9999-12-31 true");

        project.table(table.formatted(upper + ", older: {type: STRING, expr: LOWER(id), was: old}"))
                .annals("migrate", "--yes")
                .succeeded();
        project.annals("load", project.write("c.csv", "id,at", "Bb,2024-01-03")).succeeded();
        assertThat(project.brief()).containsExactly("CC cc 2024-01-02 9999-12-31 true");
        project.annals("drop", "--table", "shop.items", "--yes").succeeded();
        project.annals("load", "b.csv").succeeded();
        assertThat(project.brief()).containsExactly("CC cc 2024-01-02 9999-12-31 true");
    }

    @Test
    void anErasedColumnTakesThoseThatAreComputedFromIt() {
        Project project = project(
                "key: [id], time: at, columns: {id: {type: STRING, expr: LOWER(code)}, code: STRING, mail: STRING, low: {type: STRING, expr: LOWER(mail)}}");
        project.annals("load", project.write("a.csv", "code,mail,at", "A,Secret,2024-01-01"))
                .succeeded();

        project.annals("erase", "--key", "id=a", "--columns", "code", "--yes").ended(2, "the key's column id");
        project.annals("erase", "--key", "id=a", "--columns", "mail", "--yes").ended(0, "erased mail, low");

        assertThat(project.brief()).containsExactly("a A null null 2024-01-01 9999-12-31 true");
    }

    @Test
    void aLoadTellsOfMisspeltFieldsAndOfWhatTheFilterHasTaken() {
        String changes = Specs.json("{'id': 1, 'kind': 'test', 'at': '2024-01-01'}");
        Project project = project("key: [id], time: at, columns: {id: INT}, where: knid IS DISTINCT FROM 'test'");
        project.annals("load", project.write("a.jsonl", changes)).ended(0, "check their spelling: knid");
        project.table("key: [id], time: at, columns: {id: INT}, where: kind IS DISTINCT FROM 'test'")
                .annals("load", "a.jsonl")
                .ended(0, "taken as deletes of their keys: 1.");

        project.write("b.csv", "id,name", "Subtotal,", "2,x");
        project.table(
                        "key: [id], columns: {id: INT, name: {type: STRING, expr: UPPER(nmae)}}, where: CAST(id AS STRING) <> 'Subtotal'")
                .annals("load", "b.csv", "--extract", "2024-01-02")
                .ended(1, "name (whose 'expr' needs nmae)", "give its column an 'expr' that is just its name");
        project.table("key: [id], columns: {id: {type: INT, expr: id}}, where: id <> 'Subtotal'")
                .annals("load", "b.csv", "--extract", "2024-01-02")
                .ended(0, "1 opened");
    }

    @Test
    void aKeyThatComesBackWithAPlaceholderGetsARejectThatNamesTheColumn() {
        Project project = project(
                "format: debezium-json, key: [id], columns: {id: INT, tier: STRING, text: STRING}, where: tier <> 'test'");
        String same = "__debezium_unavailable_value";
        project.write(
                "a.jsonl",
                event("c", 1, 1, "gold", "long"),
                event("u", 2, 2, "test", same),
                event("u", 3, 3, "gold", same));

        project.annals("load", "a.jsonl")
                .ended(1, "a.jsonl:3: the row passes 'where' again, and the source did not send text again");
        project.annals("load", "a.jsonl", "--on-bad-record", "reject").ended(0, "1 rejected");

        assertThat(project.brief())
                .containsExactly("1 gold long 2024-01-01 2024-01-02 false", "1 gold null 2024-01-03 9999-12-31 true");
    }

    /** The read is of the row as it was at position 5, and the update follows it in the log. */
    @ParameterizedTest
    @ValueSource(strings = {"where: tier <> 'test'", "delete-when: {tier: [test]}"})
    void aSnapshotsReadThatEndsItsKeyStillYieldsToTheLog(String setting) {
        Project project =
                project("format: debezium-json, key: [id], columns: {id: INT, tier: STRING, text: STRING}, " + setting);

        project.annals(
                        "load",
                        project.write(
                                "a.jsonl",
                                event("c", 1, 1, "tin", "x"),
                                event("r", 3, 5, "test", "x"),
                                event("u", 2, 6, "gold", "x"),
                                event("r", 5, 9, "test", "x")))
                .succeeded();

        assertThat(project.brief())
                .containsExactly("1 tin x 2024-01-01 2024-01-02 false", "1 gold x 2024-01-02 2024-01-05 false");
        project.annals("verify").succeeded();
    }
}
