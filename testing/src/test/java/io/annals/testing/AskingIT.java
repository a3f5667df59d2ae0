package io.annals.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.TableDecoder;
import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.core.Clock;
import io.annals.core.Json;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import io.annals.core.source.Offsets;
import io.annals.job.Outcome;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.TableSpec;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import io.annals.store.journal.JournalWriter;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code show} and {@code sql}, beyond the examples in the manual. */
class AskingIT {
    private static final String HOSTILE = "=1+1 \"a\", 'b'); --\n\u001b[2J\u202e\\";

    @TempDir
    Path folder;

    @Test
    void whatWasKnownIsTheModelsHistoryAfterEveryRecord() {
        Random random = new Random(Story.seed("prefixes"));
        Shape shape = Shape.random(random);
        Project project = new Project(folder).table(shape.settings());
        TableSpec table = project.pipeline().single();
        List<Fact> facts = new Story(random, shape, 3, 12).changes(60);
        try (StoreWriter session = project.claim()) {
            StoreSnapshot tables = session.snapshot();
            TableDecoder messages =
                    new TableDecoder(table.options(), tables.tableSchema(), Payloads.JSON, warning -> {});
            List<Decoded> entries = new ArrayList<>();
            try (JournalWriter journal = tables.target().journalWriter(KeyGroups.ALL)) {
                IntStream.range(0, facts.size())
                        .forEach(i -> messages.decode(
                                new Message(null, facts.get(i).json(shape).getBytes(UTF_8), Micros.NONE),
                                new Origin(tables.epoch(), 0, "topic", 0, i, i),
                                entries::add));
                entries.stream()
                        .sorted(Comparator.comparing(
                                entry -> tables.tableSchema().keyOrNone(entry.row())))
                        .forEach(journal::write);
                session.commitJournal(WriteResult.of(journal.finish(), Offsets.NONE));
            }
        }

        Model model = new Model(shape);
        for (int i = 0; i < facts.size(); i++) {
            model.apply(new Step.Send(List.of(facts.get(i))));
            assertThat(project.history("--known-at", Display.time(i)))
                    .as("%s after record %d", shape, i)
                    .isEqualTo(model.history());
        }
    }

    @Test
    void whatWasKnownLeavesOutLaterExtractsReplacementsAndRetractions() {
        Project project = new Project(folder).table("columns: {id: INT, tier: STRING}, key: [id], time: at");
        project.write("changes.csv", "id,tier,at", "1,a,2024-01-02", "2,a,2024-01-02");
        project.write("first.csv", "id,tier", "1,b", "3,b");
        project.write("second.csv", "id,tier", "1,c", "2,c");
        Map<String, List<String>> stood = new LinkedHashMap<>();
        for (String command : List.of(
                "load changes.csv",
                "load first.csv --extract 2024-01-05",
                "load second.csv --extract 2024-01-05",
                "retract --key id=1 --at 2024-01-02",
                "retract --load 3")) {
            String[] words = command.split(" ", 2);
            project.annals(words[0], words[1].split(" ", -1)).succeeded();
            stood.put(Display.time(Clock.SYSTEM.micros()), project.brief());
        }

        assertThat(stood.values()).hasSize(5).doesNotHaveDuplicates();
        stood.forEach(
                (time, history) -> assertThat(project.brief("--known-at", time)).isEqualTo(history));
    }

    @Test
    void whyTellsOfExtractsRetractionsAndRejects() {
        Project project = new Project(folder)
                .table("columns: {id: INT, kind: STRING, n: INT}, key: [id], time: at, partial-updates: absent");
        project.annals("load", project.write("a.csv", "id,kind,n", "1,a,1"), "--extract", "2024-01-01")
                .succeeded();
        project.annals("load", project.write("b.csv", "id,kind,n", "1,b,1"), "--extract", "2024-01-01")
                .succeeded();
        project.annals("load", "b.csv", "--extract", "2024-01-02").succeeded();
        project.annals("load", project.write("c.csv", "id,kind,n", "2,b,1"), "--extract", "2024-01-09")
                .succeeded();
        project.annals(
                        "load",
                        project.write(
                                "d.jsonl",
                                Stream.of(
                                                "'kind':'x','at':'2024-01-02'",
                                                "'kind':'c','at':'2024-01-03'",
                                                "'n':2,'at':'2024-01-03'",
                                                "'n':3,'at':'2024-01-04'",
                                                "'n':'x','at':'2024-01-05'")
                                        .map(fields -> "{'id':1," + fields + "}")
                                        .collect(joining("\n"))
                                        .replace('\'', '"')),
                        "--on-bad-record",
                        "reject")
                .succeeded();
        project.annals("retract", "--key", "id=1", "--at", "2024-01-04").succeeded();

        assertThat(project.brief("--key", "id=1", "--why").stream().map(line -> line.replaceAll(" \\S+Z( null$)?", "")))
                .containsExactly(
                        "2024-01-01 2024-01-01 extract-row replaced a 1 load 1, a.csv:2",
                        "2024-01-01 2024-01-01 extract-row opens b 1 load 2, b.csv:2",
                        "2024-01-01 2024-01-02 change outranked x null load 5, d.jsonl:1",
                        "2024-01-01 2024-01-02 extract-row duplicate b 1 load 3",
                        "2024-01-03 2024-01-03 change combined c null load 5, d.jsonl:2",
                        "2024-01-03 2024-01-03 change opens null 2 load 5, d.jsonl:3",
                        "2024-01-03 2024-01-04 change retracted null 3 load 5, d.jsonl:4 retraction 1",
                        "2024-01-03 2024-01-09 extract-absence closes null null load 4",
                        "null null reject rejected null null load 5, d.jsonl:5");
        assertThat(project.show("--key", "id=1", "--why").get(0).has("_kind")).isTrue();
        project.annals("show", "--why").ended(2, "one whole key");
        project.annals("show", "--known-at", "2020-01-01").ended(0, "No rows", "--as-of");
    }

    @Test
    void textStaysTextInEveryOutputAndQuery() {
        String name = "n`a\"m'e";
        Project project = new Project(folder)
                .table("columns: {id: STRING, " + Json.write(name) + ": STRING}, key: [id], time: at");
        project.annals(
                        "load",
                        project.write(
                                "a.jsonl",
                                Json.write(Map.of("id", HOSTILE, name, HOSTILE, "at", "2024-01-01")),
                                Json.write(Map.of("id", "other", name, "x", "at", "2024-01-01"))))
                .succeeded();

        for (List<String> call : List.of(
                List.of("show", Project.FILE, "--key", "id=" + HOSTILE),
                List.of("show", Project.FILE, "--key", "id=" + HOSTILE, "--why"),
                List.of("sql", Project.FILE, "SELECT * FROM items WHERE id <> 'other'"))) {
            Function<String, Outcome> as =
                    form -> project.call(Stream.concat(call.stream(), Stream.of("--output", form))
                                    .toArray(String[]::new))
                            .succeeded();
            assertThat(as.apply("json").rows())
                    .singleElement()
                    .extracting(row -> row.get(name).asText())
                    .isEqualTo(HOSTILE);
            assertThat(as.apply("csv").out()).contains(",\"'=1+1 \"\"a\"\", 'b'); --\n\\u001b[2J\\u202e\\\",");
            assertThat(as.apply("table").out())
                    .contains("--\\n\\u001b[2J\\u202e\\ ")
                    .doesNotContain("\u001b", "\u202e");
        }
    }

    @Test
    void sqlShowsEveryTypeAsShowDoesAndReadsTimesInTheTablesZone() {
        Project project = new Project(folder)
                .table(
                        "columns: {id: INT, d: 'DECIMAL(30, 2)', f: DOUBLE, day_: DATE, t: TIME(3), local_: TIMESTAMP(6),"
                                + " b: BYTES, r: 'ROW<x ARRAY<INT>, m MAP<DATE, STRING>>'}, key: [id], time: at, time-zone: Asia/Tokyo");
        project.annals(
                        "load",
                        project.write(
                                "a.jsonl",
                                ("{'id':1,'d':1.50,'f':'NaN','day_':'2024-01-31','t':'10:00','local_':'2024-01-31T10:00','b':'AQI=',"
                                                + "'r':{'x':[1,null],'m':{'2024-01-01':'a'}},'at':'2024-02-01T00:00'}")
                                        .replace('\'', '"')))
                .succeeded();

        Outcome all = project.annals("sql", "--output", "json", """
                SELECT * -- a comment; with a semicolon
                FROM shop.items WHERE valid_from = TIMESTAMP '2024-02-01 00:00:00' AND 'a;b' <> '';
                SELECT kind, row_data.id FROM shop.items_journal WHERE kind = 'change';""").succeeded();

        assertThat(all.out())
                .isEqualTo(project.annals("show", "--output", "json").out() + "{\"kind\":\"change\",\"id\":1}\n");
    }

    @Test
    void sqlReadsFilesByTheirHeadersInEveryTypeAndSaysWhatIsWrongWithThem() {
        String types =
                "id INT, s SMALLINT, d DECIMAL(30, 2), day_ DATE, t TIME(3), local_ TIMESTAMP(6), b BYTES, r ROW<x ARRAY<INT>, m MAP<DATE, STRING>>";
        Project project = new Project(folder)
                .table("key: [id], time: at, time-zone: Asia/Tokyo, columns: {"
                        + types.replaceAll("(\\w+) (ROW<.*|\\w+(\\([^)]*\\))?)", "$1: '$2'") + "}");
        project.annals(
                        "load",
                        project.write(
                                "a.jsonl",
                                ("{'id':1,'s':2,'d':1.50,'day_':'2024-01-31','t':'10:00:00.5','local_':'2024-01-31T10:00:00.000001','b':'AQI=',"
                                                + "'r':{'x':[1,null],'m':{'2024-01-01':'a'}},'at':'2024-02-01T00:00'}")
                                        .replace('\'', '"')))
                .succeeded();
        project.annals("export", "a.parquet").succeeded();
        project.write("a.csv", "\uFEFFwhen;ID", "31.01.2024 09:00;7");
        BiFunction<String, String, Outcome> read = (columns, options) -> project.annals(
                "sql",
                "--output",
                "json",
                "CREATE TEMPORARY TABLE f (" + columns + ") WITH ('connector' = 'annals-files', " + options
                        + "); SELECT * FROM f");

        assertThat(read.apply(
                                types + ", valid_from TIMESTAMP_LTZ(6), valid_to TIMESTAMP_LTZ(6), is_current BOOLEAN",
                                "'path' = 'a.parquet'")
                        .succeeded()
                        .rows())
                .isEqualTo(project.show());
        assertThat(read.apply("id INT, `when` TIMESTAMP_LTZ(3)", "'path' = '*.csv', 'time-format' = 'dd.MM.yyyy HH:mm'")
                        .succeeded()
                        .out())
                .isEqualTo("{\"id\":7,\"when\":\"2024-01-31T00:00:00Z\"}\n");
        read.apply("id INT, `when` INT", "'path' = 'a.csv'").ended(1, "a.csv:2");
        read.apply("id INT, amount INT", "'path' = 'a.csv'").ended(1, "a.csv has no column amount");
        read.apply("id INT", "'path' = 'a.csv', 'format' = 'csv'").ended(2, "'format' is not an option");
        project.annals(
                        "sql",
                        "CREATE TEMPORARY TABLE f (id INT) WITH ('connector' = 'filesystem', 'path' = 'a.parquet', 'format' = 'parquet'); SELECT * FROM f")
                .ended(2, "'annals-files'");
        project.annals(
                        "sql",
                        "CREATE TEMPORARY TABLE f (a INT, b INT) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '"
                                + folder.resolve(project.write("b.csv", "a,b", "1,2")) + "'); SELECT * FROM f")
                .ended(1, "If it has a header", "'annals-files'");
        assertThat(project.annals("sql", "EXPLAIN SELECT t FROM items")
                        .succeeded()
                        .out()
                        .lines())
                .contains("== Optimized Physical Plan ==");
        assertThat(project.annals("sql", "SELECT t FROM items").succeeded().err())
                .doesNotContain("Warning");
        new Project(folder.resolve("finer"))
                .table("columns: {id: INT, t: TIME(6)}, key: [id], time: at")
                .annals("sql", "SELECT t FROM items")
                .ended(2, "only the milliseconds of shop.items.t");
        project.annals("sql", "SELECT LAG(valid_to) OVER (PARTITION BY id ORDER BY valid_from) FROM items")
                .ended(2, "LAG(CAST(valid_to AS TIMESTAMP(6)))");
        project.annals(
                        "sql",
                        "SELECT LAG(CAST(valid_to AS TIMESTAMP(6))) OVER (PARTITION BY id ORDER BY valid_from) FROM items")
                .succeeded();
    }

    @Test
    void aQueryDoesNotMindHowItsClusterCheckpoints() {
        Engine unaligned = new Engine() {
            @Override
            public Mode mode() {
                return Mode.EMBEDDED;
            }

            @Override
            public Configuration configuration() {
                return Rig.engine().configuration().set(CheckpointingOptions.ENABLE_UNALIGNED, true);
            }

            @Override
            public StreamExecutionEnvironment environment(Configuration configuration) {
                return Rig.engine().environment(configuration);
            }
        };
        Project project = new Project(folder).on(unaligned).table("columns: {id: INT}, key: [id], time: at");
        project.annals("load", project.write("a.csv", "id,at", "7,2024-01-01")).succeeded();

        Outcome ids = project.annals("sql", "--output", "csv", "SELECT id FROM items");

        assertThat(ids.succeeded().out()).isEqualTo("id\n7\n");
    }

    @Test
    void sqlPointsToMistakesAndChangesNothing() {
        Project project = new Project(folder).table("columns: {id: INT}, key: [id], time: at");
        project.annals("load", project.write("a.csv", "id,at", "1,2024-01-01")).succeeded();

        for (String statement : List.of(
                "DROP TABLE items",
                "INSERT INTO items SELECT * FROM items",
                "ALTER TABLE items SET ('a' = 'b')",
                "CREATE TABLE t AS SELECT 1 AS a",
                "CREATE TEMPORARY TABLE t (id INT) WITH ('connector' = 'iceberg')",
                "EXECUTE STATEMENT SET BEGIN INSERT INTO items SELECT * FROM items; END")) {
            project.annals("sql", statement).ended(2, "query:1: 'annals sql' leaves the catalog");
        }
        project.annals("sql", "-f", project.write("q.sql", "\uFEFFSET 'a' = 'b';\r", "SELECT\r", "  nope FROM items"))
                .ended(2, "q.sql:2:", "line 3", "Column 'nope' not found");
        project.annals("sql", "q.sql").ended(2, "parse failed", "write -f");
        project.annals("sql", "SELECT id FROM items WHERE valid_from = '2024-01-01T00:00:00Z'")
                .ended(2, "Write a time as TIMESTAMP", "read in UTC");
        project.annals("sql").ended(2, "either a query");
        assertThat(project.brief()).hasSize(1);
    }
}
