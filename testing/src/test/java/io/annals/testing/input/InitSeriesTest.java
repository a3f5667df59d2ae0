package io.annals.testing.input;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.Outcome;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code init} drafts for a series of extracts loads all of it. */
class InitSeriesTest {
    @TempDir
    Path folder;

    private Project project;

    /** Each file's lines have a tilde between them. */
    private Outcome init(String... files) {
        project = new Project(folder);
        for (int day = 1; day <= files.length; day++) {
            project.write(String.format(Locale.ROOT, "in/2024-01-%02d.csv", day), files[day - 1].split("~"));
        }
        Outcome drafted = project.call("init", "in").succeeded();
        project.write(Project.FILE, drafted.out());
        return drafted;
    }

    private List<String> loaded() {
        project.annals("load", "in", "--extract-per-file").succeeded();
        return project.brief().stream()
                .map(row -> row.replaceAll(" (true|false)$", "")
                        .replace("2024-01-", "")
                        .replace(" 9999-12-31", ""))
                .toList();
    }

    @Test
    void aRenamedKeyWhoseSpellingVariesAndAPriceWithItsSignGetExpressions() {
        Outcome draft = init(
                "Domain Name,price~A.Example,$12.50~b.example,\"$1,234\"~c.example,3",
                "Domain,price~a.example ,$12.50~b.example,$1234.00~c.example,$4");

        assertThat(draft.out())
                .contains(
                        "expr: \"LOWER(TRIM(`Domain`))\"",
                        "\"A.Example\" at in/2024-01-01.csv:2 is \"a.example \" at in/2024-01-02.csv:2",
                        "all its values are amounts");
        assertThat(draft.err()).isEmpty();
        assertThat(loaded())
                .containsExactly("a.example 12.5 01", "b.example 1234 01", "c.example 3 01 02", "c.example 4 02");
    }

    @Test
    void letterCaseThatTellsKeysApartIsKeptAndLostZerosAreNot() {
        assertThat(init("code,n~a,1~A,2~007,3", "code,n~A,2~7,3").out()).doesNotContain("LOWER", "UPPER");
        assertThat(loaded()).containsExactly("7 3 01", "A 2 01", "a 1 01 02");
    }

    @Test
    void aKeyMayHaveANullPartAndIsNoColumnThatOnlyHappensToBeUnique() {
        Outcome draft = init(
                "rank,country,province,people~1,NO,,5~2,CA,Yukon,1~3,CA,Quebec,8~4,SE,,10~5,DK,,6",
                "rank,country,province,people~1,FI,,7~2,NO,,5~3,CA,Yukon,1~4,CA,Quebec,8~5,SE,,11~6,DK,,9");

        assertThat(draft.out())
                .contains(
                        "key: [country, province]",
                        "COALESCE(`province`, '')",
                        "it is null in 7 of 11 sampled rows",
                        "\"rank\" changes in 100%",
                        "    # untracked: [rank]");
        assertThat(project.pipeline().single().definition().tracking().tracked())
                .contains("rank");
        assertThat(loaded()).hasSize(11).contains("2 NO  5 02");
    }

    @Test
    void subtotalsHeadingsFootersAndShortRowsAreSettledAndATotalThatIsDataStays() {
        Outcome draft = init(
                "id,sex,n,note~Northern region,,,~1,Total,5,x~2,Men,2~Subtotal,,7,~3,Men,1,y~Total,,8,",
                "id,sex,n,note~1,Total,5,x~2,Men,3,~North total,,8,~3,Men,1,y~Source: the census");

        assertThat(draft.out())
                .contains(
                        "footer: [Total, \"Source:\"]",
                        "fill-short-rows: true  # guessed: 1 row ends early, the first at in/2024-01-01.csv:4",
                        "2 rows seem to sum others up",
                        "key: [id]");
        assertThat(draft.err()).isEmpty();
        assertThat(loaded()).containsExactly("1 Total 5 x 01", "2 Men 2 null 01 02", "2 Men 3 null 02", "3 Men 1 y 01");
    }

    @Test
    void spacesThatLineColumnsUpMakeNoVersions() {
        Outcome draft = init(
                "name ,size ,kind~small ones,,~tiny,,~a    ,1    ,x~b    ,2    ,y~,,a note",
                "name   ,size   ,kind~a      ,1      ,x~b      ,3      ,y~c      ,4      ,  ");

        assertThat(draft.out())
                .contains("size: {type: \"BIGINT\", expr: \"NULLIF(TRIM(`size`), '')\"}", "spaces line its values up");
        assertThat(draft.err()).isEmpty();
        assertThat(loaded()).containsExactly("a 1 x 01", "b 2 y 01 02", "b 3 y 02", "c 4 null 02");
    }

    @Test
    void soDoThoseThatFillAFieldUpAndANameWithTotalIsNoSum() {
        Outcome draft = init(
                "name,kind,n~Acme      ,x,1~Total Wine,,7~Subtotal 1,,8~Birch     ,y,2",
                "name,kind,n~Acme        ,x,1~Total Wine  ,,7~Subtotal 2  ,,8~Birch       ,y,2");

        assertThat(draft.out()).contains("NOT LIKE '%subtotal%'", "spaces line its values up");
        assertThat(loaded()).containsExactly("Acme x 1 01", "Birch y 2 01", "Total Wine null 7 01");
    }

    @Test
    void aTotalIsLeftOutOfAFieldThatIsFilledUp() {
        init("name,kind,n~Acme  ,x,1~Total ,,1~Bo    ,y,2");
        assertThat(loaded()).containsExactly("Acme x 1 01", "Bo y 2 01");
    }

    @Test
    void aFieldThatIsRarelyNullOrRepeatedIsOfferedAsTheKey() {
        String rows = IntStream.range(0, 60).mapToObj(row -> "~" + row + ",1").collect(joining("", "id,v", ""));

        assertThat(init(rows.replace(",1", ",1.5") + "~,1.5")
                        .ended(0, "01-01.csv:62")
                        .out())
                .contains("key: [id]  # guessed: it tells apart all but 1");
        assertThat(init(rows + "~7,2").out()).contains("key: [id, v]", "\"id\" alone nearly does");
    }

    @Test
    void aValueBeyondTheFirstRecordsBearsOnTheType() {
        String rows = IntStream.range(0, 6000)
                .mapToObj(row -> "~" + row + "," + (row == 5800 ? "n/a" : row) + "," + (row == 5900 ? "0.5" : "1"))
                .collect(joining());

        assertThat(init("id,a,b" + rows).out()).contains("a: STRING", "b: DECIMAL");
    }

    @Test
    void whatCannotBeSettledIsListedAtOnce() {
        String good =
                IntStream.range(0, 40).mapToObj(row -> "~" + row + ",same").collect(joining("", "id,v", ""));
        Outcome draft =
                init(good, good + "~7,other", good + "~40,a,b", "id,v~1,same", good, "id,v,v~1,a,b", good + "~41");

        assertThat(draft.out()).contains("key: [id]").doesNotContain("fill-short-rows");
        assertThat(draft.err())
                .contains(
                        "01-02.csv:42: id=7 has other values at in/2024-01-02.csv:9",
                        "01-03.csv:42: the row",
                        "01-04.csv has 1 key, and the file before it 40",
                        "01-06.csv:1: two fields are named v",
                        "01-07.csv:42: the row");
    }

    @Test
    void valuesStayTextInExpressionsAndComments() {
        init(
                "`a' ${b}`,n,m~\"x\n  key: [n]\",1,1~y,2,1~z,3,1~\"it's ${HOME} subtotal\",,1~w,4,1",
                "`a' ${b}`,n,m~\"X\n  key: [n]\",5,1~y,6,1~z,7,1~w,8,1");

        assertThat(loaded()).hasSize(8).noneMatch(row -> row.contains("subtotal"));
    }
}
