package io.annals.testing.operating;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Clock;
import io.annals.core.Json;
import io.annals.core.row.Display;
import io.annals.job.Outcome;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.parquet.Parquet;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code diff} and {@code export}. */
class DiffExportIT {
    private static final String HOSTILE = "=1+1 \"a\",\n\u001b[2J\u202e";

    @TempDir
    Path folder;

    /** A row of the model's history. */
    private record Held(int id, String a, String b, Instant from, Instant to, String row) {
        static Held of(String row) {
            String[] cells = row.split(" ", -1);
            return new Held(
                    Integer.parseInt(cells[0]),
                    cells[1],
                    cells[2],
                    Instant.parse(cells[4]),
                    cells[5].equals("null") ? Instant.MAX : Instant.parse(cells[5]),
                    row);
        }

        boolean isValidAt(Instant time) {
            return !from.isAfter(time) && to.isAfter(time);
        }
    }

    @RepeatedTest(3)
    void bothAgreeWithTheModelAtAnyTimeAsKnownNowOrEarlier(RepetitionInfo round) throws IOException {
        Random random = new Random(Story.seed("diff " + round.getCurrentRepetition()));
        Feed feed = new Feed(
                random,
                Stream.generate(() -> Shape.random(random))
                        .filter(shape -> !shape.scd1())
                        .findFirst()
                        .orElseThrow(),
                30,
                20);
        Project project = new Project(folder).table(feed.shape.settings());
        feed.apply(new Step.LoadChanges(feed.story.changes(150)), project);
        Map<List<String>, List<String>> histories = new HashMap<>();
        histories.put(List.of("--known-at", Display.time(Clock.SYSTEM.micros())), feed.model.history());
        feed.apply(new Step.LoadChanges(feed.story.changes(150)), project);
        histories.put(List.of(), feed.model.history());

        for (Map.Entry<List<String>, List<String>> known : histories.entrySet()) {
            List<Held> history = known.getValue().stream().map(Held::of).toList();
            assertThat(exported(project, known.getKey())).isEqualTo(known.getValue());
            for (int pair = 0; pair < 6; pair++) {
                int hour = random.nextInt(20) - 1;
                Instant from = Instant.parse("" + Fact.instant(hour));
                Instant to = Instant.parse("" + Fact.instant(hour + random.nextInt(12)));
                List<String> diff = join(List.of(from.toString(), to.toString(), "--output", "json"), known.getKey());

                assertThat(project.annals("diff", diff.toArray(String[]::new))
                                .succeeded()
                                .rows())
                        .map(row -> row.toString().replace("\"", ""))
                        .as("%s %s", feed.shape, diff)
                        .isEqualTo(differences(history, from, to));
                assertThat(project
                                .annals("diff", join(diff, List.of("--summary")).toArray(String[]::new))
                                .succeeded()
                                .rows()
                                .stream()
                                .filter(row -> !row.get("by").asText().matches("change|column|versions"))
                                .mapToInt(row -> row.get("count").asInt())
                                .sum())
                        .isEqualTo(history.stream()
                                .flatMap(held -> Stream.of(held.from, held.to))
                                .distinct()
                                .filter(time -> time.isAfter(from) && !time.isAfter(to))
                                .mapToInt(time -> differences(history, time.minusNanos(1), time)
                                        .size())
                                .sum());
                assertThat(exported(project, join(List.of("--as-of", to.toString()), known.getKey())))
                        .isEqualTo(history.stream()
                                .filter(held -> held.isValidAt(to))
                                .map(Held::row)
                                .toList());
            }
        }
    }

    @Test
    void theSummaryGivesEachColumnsShareOfTheVersionsThatDidNotLastToo() {
        Project project = new Project(folder).table("columns: {id: INT, tier: STRING, seen: INT}, key: [id], time: at");
        project.annals(
                        "load",
                        project.write(
                                "a.csv",
                                "id,tier,seen,at",
                                "1,tin,0,2024-01-01",
                                "1,tin,1,2024-01-02",
                                "1,gold,2,2024-01-03",
                                "1,gold,0,2024-01-04",
                                "2,tin,0,2024-01-04",
                                "1,tin,5,2024-01-09"))
                .succeeded();

        assertThat(project.annals("diff", "2024-01-01", "2024-01-05", "--summary", "--output", "csv")
                        .succeeded()
                        .out())
                .containsSubsequence("column,tier,1,\n", "versions,seen,3,0.75\n", "versions,tier,1,0.25\n")
                .doesNotContain("column,seen");
    }

    @Test
    void eachBarOfASummaryListsWhatItCounts() {
        Project project = new Project(folder)
                .table("columns: {id: INT, a: INT, b: INT}, key: [id], time: at, delete-when: {op: [D]}");
        project.annals(
                        "load",
                        project.write(
                                "a.csv",
                                "id,a,b,at,op",
                                "1,0,0,2024-01-01,",
                                "1,1,0,2024-02-01,",
                                "1,0,0,2024-03-31T23:59:59.999999,",
                                "2,0,0,2024-01-01,",
                                "2,0,1,2024-04-01,",
                                "3,0,0,2024-02-10,",
                                "3,,,2024-02-20,D",
                                "4,0,0,2024-01-01,",
                                "4,,,2024-03-01,D"))
                .succeeded();
        project.annals("tag", "before").succeeded();
        project.annals(
                        "load",
                        project.write("b.csv", "id,a,b,at", "2,7,1,2024-04-01", "2,0,5,2024-02-15", "5,0,0,2019-06-01"))
                .succeeded();
        BiFunction<String, String, List<String>> only =
                (comparison, bar) -> project
                        .annals("diff", (comparison + " --output json --only " + bar).split(" ", -1))
                        .succeeded()
                        .rows()
                        .stream()
                        .map(row -> row.get("id") + " " + row.get("change").asText())
                        .toList();
        String times = "2024-01-15 2024-06-01 --known-at before";

        assertThat(only.apply(times, "change=removed")).containsExactly("4 removed");
        assertThat(only.apply(times, "column=b")).containsExactly("2 changed");
        assertThat(only.apply(times, "column=a")).isEmpty();
        assertThat(only.apply(times, "versions=a")).containsExactly("1 reverted");
        assertThat(only.apply(times, "month=2024-02")).containsExactly("1 reverted", "3 reverted");
        assertThat(only.apply(times, "month=2024-03")).containsExactly("1 reverted", "4 removed");
        assertThat(only.apply(times, "hour=2024-04-01T00:00Z")).containsExactly("2 changed");
        assertThat(project.annals("diff", "--since", "before", "--summary", "--output", "csv")
                        .succeeded()
                        .out()
                        .lines())
                .containsExactly(
                        "by,value,count,share",
                        "change,added,2,",
                        "change,removed,0,",
                        "change,restated,1,",
                        "change,end moved,1,",
                        "column,a,1,",
                        "year,2019,1,",
                        "year,2020,0,",
                        "year,2021,0,",
                        "year,2022,0,",
                        "year,2023,0,",
                        "year,2024,3,");
        assertThat(only.apply("--since before", "column=a")).containsExactly("2 restated");
        assertThat(only.apply("--since before", "year=2019")).containsExactly("5 added");
        project.annals("diff", "--since", "before", "--only", "month=2024-13").ended(2, "month=2024-01");
        project.annals("diff", "--since", "before", "--only", "column=aa").ended(2, "Did you mean 'a'");
        project.annals("export", "some.jsonl", "--where", "a=0", "--where", "b=5")
                .ended(0, "Wrote 1 row");
    }

    @Test
    void textStaysTextAndOnlyAnExactCsvHasNoGuard() throws IOException {
        Project project = new Project(folder)
                .table("columns: {change: STRING, " + Json.write("=名")
                        + ": {type: STRING, from: v}}, key: [change], time: at");
        project.annals(
                        "load",
                        project.write(
                                "a.jsonl",
                                Json.write(Map.of("change", "日本語", "v", "NULL", "at", "2024-01-01")),
                                Json.write(Map.of("change", "日本語", "v", HOSTILE, "at", "2024-01-02")),
                                Json.write(Map.of("change", "b", "at", "2024-01-04"))))
                .succeeded();

        assertThat(project.annals("diff", "2024-01-01", "2024-02-01")
                        .succeeded()
                        .out())
                .isEqualToNormalizingNewlines("""
                change  _change  column  before  after
                ------  -------  ------  ------  -------------------------
                b       added    NULL    NULL    NULL
                日本語  changed  =名     "NULL"  =1+1 "a",\\n\\u001b[2J\\u202e
                """.replace("-------------------------", "-".repeat(26)));
        assertThat(project.annals("diff", "2024-01-01", "2024-02-01", "--summary")
                        .succeeded()
                        .out())
                .contains("  =名  1  ███", "Changes by day", "  2024-01-03  0\n");
        assertThat(project.annals("diff", "2024-01-01", "2024-02-01", "--output", "json")
                        .rows()
                        .get(1)
                        .at("/after/=名")
                        .asText())
                .isEqualTo(HOSTILE);

        project.annals("export", "out.csv").ended(0, "Wrote 3 rows", "2 values got an apostrophe");
        assertThat(folder.resolve("out.csv"))
                .content(UTF_8)
                .startsWith("change,'=名,")
                .contains(",\"'=1+1 \"\"a\"\",\n\\u001b[2J\\u202e\",");
        project.annals("export", "out.csv", "--exact").ended(1, "--overwrite");
        project.annals("export", "out.csv", "--exact", "--overwrite", "--as-of", "2024-01-03")
                .ended(0, "Wrote 1 row ");
        assertThat(folder.resolve("out.csv")).content(UTF_8).contains(",\"" + HOSTILE.replace("\"", "\"\"") + "\",");
        project.annals("export", "out.JSONL").succeeded();
        assertThat(Outcome.parse(Files.readString(folder.resolve("out.JSONL")))).isEqualTo(project.show());

        project.annals("diff", "2024-01-03", "now").succeeded();
        project.annals("diff", "2024-01", "today").ended(2, "FROM takes a time such as");
        project.annals("erase", "--key", "change='=a", "--yes").ended(0, "found nothing", "export it with --exact");
        project.annals("export", "out.xlsx").ended(2, ".parquet, .jsonl or .csv");
        project.annals("export", "no/out.csv").ended(2, "no folder");
        project.annals("export", "s3://bucket/out.csv").ended(2, "local files");
        project.annals("diff", "2024-02-01", "2024-01-01").ended(2, "earlier time first");
        assertThat(folder).isDirectoryNotContaining("glob:**.partial");
    }

    @Test
    void aColumnThatWasDroppedHasNotChanged() {
        Project project = new Project(folder).table("columns: {id: INT, a: INT, b: INT}, key: [id], time: at");
        project.annals("load", project.write("a.csv", "id,a,b,at", "1,1,1,2024-01-01"))
                .succeeded();
        project.table("columns: {id: INT, a: INT}, key: [id], time: at");
        project.annals("load", project.write("b.csv", "id,a,at", "1,2,2024-01-02"))
                .succeeded();

        assertThat(project.annals("diff", "2024-01-01", "2024-01-02", "--output", "csv")
                        .out())
                .isEqualTo("id,change,column,before,after\n1,changed,a,1,2\n");
    }

    /** The rows of an export, which must be the same in each form. Parquet is read by Iceberg. */
    private List<String> exported(Project project, List<String> options) throws IOException {
        for (String name : List.of("x.jsonl", "x.csv", "x.parquet")) {
            project.annals("export", join(List.of(name, "--overwrite"), options).toArray(String[]::new))
                    .succeeded();
        }
        List<String> json = Outcome.parse(Files.readString(folder.resolve("x.jsonl"))).stream()
                .map(Model::row)
                .toList();
        assertThat(Files.readAllLines(folder.resolve("x.csv")).stream().skip(1))
                .map(line -> Stream.of(line.split(",", -1))
                        .limit(6)
                        .map(cell -> cell.isEmpty() ? "null" : cell)
                        .collect(joining(" ")))
                .isEqualTo(json);
        Schema schema = project.look(tables -> tables.history().schema());
        try (CloseableIterable<Record> parquet = Parquet.read(org.apache.iceberg.Files.localInput(
                        folder.resolve("x.parquet").toFile()))
                .project(schema)
                .createReaderFunc(type -> GenericParquetReaders.buildReader(schema, type))
                .build()) {
            assertThat(parquet)
                    .map(row -> IntStream.range(0, 6)
                            .mapToObj(row::get)
                            .map(value ->
                                    String.valueOf(value instanceof OffsetDateTime time ? time.toInstant() : value))
                            .collect(joining(" ")))
                    .isEqualTo(json);
        }
        return json.stream().sorted().toList();
    }

    private static List<String> differences(List<Held> history, Instant from, Instant to) {
        List<String> lines = new ArrayList<>();
        for (int id : history.stream().map(Held::id).distinct().sorted().toList()) {
            Map<String, String> before = values(history, id, from);
            Map<String, String> after = values(history, id, to);
            if (!before.equals(after)) {
                String change = before.isEmpty() ? "added" : after.isEmpty() ? "removed" : "changed";
                Map<String, String> earlier = Map.copyOf(before);
                before.entrySet().removeAll(after.entrySet());
                after.entrySet().removeAll(earlier.entrySet());
                lines.add(("{id:" + id + ",change:" + change + ",before:" + before + ",after:" + after + "}")
                        .replace("{}", "null")
                        .replace('=', ':')
                        .replace(" ", ""));
            }
        }
        return lines;
    }

    private static Map<String, String> values(List<Held> history, int id, Instant time) {
        Map<String, String> values = new TreeMap<>();
        history.stream()
                .filter(held -> held.id == id && held.isValidAt(time))
                .forEach(held -> values.putAll(Map.of("a", held.a, "b", held.b)));
        return values;
    }

    private static List<String> join(List<String> some, List<String> more) {
        return Stream.concat(some.stream(), more.stream()).toList();
    }
}
