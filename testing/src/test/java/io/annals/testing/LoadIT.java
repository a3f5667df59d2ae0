package io.annals.testing;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.journal.ChangeEntry;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Outcome;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.FileScanTask;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code load} and {@code retract}, beyond what the cases show. */
class LoadIT {
    private static final String ITEMS = "columns: {id: INT, tier: STRING}, key: [id], time: at";

    private Project project;

    @BeforeEach
    void writePipeline(@TempDir Path folder) {
        project = new Project(folder).table(ITEMS);
    }

    private Outcome extract(String day, String... rows) {
        return project.annals(
                "load",
                project.write("extract.csv", "id,tier", String.join("\n", rows)),
                "--extract",
                "2024-01-" + day);
    }

    @Test
    void anExtractCostsWhatChangedAndTheSummarySaysSo() {
        extract("01", "1,A", "2,A", "3,A", "4,A").succeeded();

        extract("02", "1,A", "2,A", "3,B", "5,A")
                .ended(0, "load 2: 4 read, 2 unchanged, 2 opened, 2 closed, 0 restated");
        extract("02", "1,A", "2,A", "3,C", "5,A")
                .ended(0, "3 unchanged, 0 opened, 0 closed, 1 restated", "Load 3 replaces load 2");

        assertThat(project.journal().stream()
                        .filter(entry -> entry instanceof ChangeEntry change
                                && change.kind().isExtracted())
                        .map(entry -> entry.origin().load()))
                .containsExactlyInAnyOrder(1, 1, 1, 1, 2, 2, 2, 3);
        assertThat(project.show("--loads"))
                .extracting(load -> load.get("status").asText())
                .containsExactly("counts", "replaced by 3", "counts");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a.csv", "a.jsonl"})
    void tasksThatShareOneFileReadEachRecordOnceAndNameEachFaultOnce(String name) {
        project.table(ITEMS, "flink: {parallelism.default: 3, annals.max-in-process-rows: 0}");
        Stream<String> rows = IntStream.rangeClosed(2, 1001).mapToObj(line -> {
            String id = line % 400 == 0 ? "bad" : "" + line;
            return name.endsWith("csv")
                    ? id + ",A,2024-01-01"
                    : "{\"id\": \"" + id + "\", \"tier\": \"A\", \"at\": \"2024-01-01\"}";
        });
        project.write(name, name.endsWith("csv") ? "id,tier,at" : "", rows.collect(joining("\n")));

        assertThat(project.annals("load", name).ended(1, "Nothing was loaded").err())
                .containsOnlyOnce(name + ":400:")
                .containsOnlyOnce(name + ":800:");
        assertThat(project.annals("load", project.write("b.csv", "tier,at", "A,2024-01-01\n".repeat(1000)))
                        .err())
                .containsOnlyOnce("there is no column id");

        project.annals("load", name, "--on-bad-record", "reject")
                .ended(0, "1,000 read, 0 unchanged, 998 opened", "2 rejected");
    }

    @Test
    void theSameContentIsSkippedOnlyWhileItStillCounts() {
        extract("01", "1,A").succeeded();
        extract("01", "1,A").ended(0, "skipped");
        extract("01", "1,B").succeeded();
        extract("01", "1,A").ended(0, "skipped", "retract pipeline.yaml --load 2");
        project.annals("retract", "--load", "2").succeeded();
        String changes = project.write("changes.jsonl", "{\"id\":1,\"tier\":\"C\",\"at\":\"2024-01-02\"}");
        project.annals("load", changes).succeeded();
        project.annals("load", changes).ended(0, "skipped");
        project.annals("retract", "--key", "id=1", "--at", "2024-01-02").succeeded();

        project.annals("load", changes).ended(0, "load 4");

        assertThat(project.brief())
                .containsExactly("1 A 2024-01-01 2024-01-02 false", "1 C 2024-01-02 9999-12-31 true");
    }

    @Test
    void aRetriedLoadDoesNotUndoACorrectionForAnothersRetractionOrForRejectsThatAreStillBad() {
        String first = project.write("first.csv", "id,tier,at", "1,typo,2024-01-01", "bad,A,2024-01-01");
        project.annals("load", first, "--on-bad-record", "reject").succeeded();
        project.annals("load", project.write("second.csv", "id,tier,at", "1,A,2024-01-01", "2,A,2024-01-01"))
                .succeeded();
        project.annals("retract", "--key", "id=2", "--at", "2024-01-01").succeeded();
        project.annals("load", first, "--on-bad-record", "reject").ended(0, "skipped");
        assertThat(project.brief()).containsExactly("1 A 2024-01-01 9999-12-31 true");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a.csv", "a.jsonl"})
    void aFileThatChangesDuringItsLoadIsRefusedAndLoadsLater(String name) {
        String hook = UUID.randomUUID().toString();
        project.table(ITEMS, HookedCatalog.yaml(project.folder(), hook));
        IntFunction<String> rows = count -> (name.endsWith("csv") ? "id,tier,at\n" : "")
                + IntStream.range(0, count)
                        .mapToObj(id -> name.endsWith("csv")
                                ? id + ",A,2024-01-01"
                                : "{\"id\": " + id + ", \"at\": \"2024-01-01\"}")
                        .collect(joining("\n"));
        project.write(name, rows.apply(3));
        HookedCatalog.hook(hook, attempt -> {
            HookedCatalog.unhook(hook);
            project.write(name, rows.apply(1));
            attempt.commit().run();
        });
        project.annals("load", name).ended(1, name + " changed while it was being read");
        project.annals("load", project.write(name, rows.apply(3))).ended(0, "3 opened");
    }

    @Test
    void aLongInversionOfALogGetsAWarning() {
        project.table("format: debezium-json, columns: {id: INT}, key: [id]");
        String event =
                "{\"op\": \"%s\", \"after\": {\"id\": 1}, \"source\": {\"connector\": \"mariadb\", \"ts_ms\": %d, \"pos\": %d}}";

        project.annals(
                        "load",
                        project.write("log.jsonl", event.formatted("u", 9_000_000, 2), event.formatted("u", 2000, 3)))
                .ended(0, "over an hour before", "1970-01-01T02:00:00Z");
    }

    @Test
    void aFolderOfDatedExtractsLoadsTogetherOrNotAtAll() {
        project.write("days/b 2024-01-01T00:00.csv", "id,tier", "1,A", "2,A", "3,A");
        project.write("days/a-2024-01-02.csv", "id,tier", "1,B");
        project.write("days/_SUCCESS", "");

        project.annals("load", "days", "--extract-per-file")
                .ended(1, "days/a-2024-01-02.csv has 1 key, and 3 were valid");
        project.annals("show").ended(1, "does not exist yet");
        project.annals("load", "days", "--extract-per-file", "--allow-shrink").ended(0, "loads 1 to 2");

        assertThat(project.brief("--as-of", "2024-01-02")).containsExactly("1 B 2024-01-02 9999-12-31 true");
        assertThat(project.brief("--key", "id=2")).containsExactly("2 A 2024-01-01 2024-01-02 false");
    }

    @Test
    void deletesThatWouldBeMissedGetAWarning() {
        project.table(ITEMS + ", delete-when: {op: [Y]}");
        String near = project.write("near.csv", "id,tier,at,op", "1,A,2024-01-01,yes");
        String other = project.write("other.csv", "id,tier,at,operation", "1,A,2024-01-01,D");

        project.annals("load", near, other, "--dry-run").ended(0, "but are not deletes: op=yes", "op in other.csv");
    }

    @Test
    void overlappingVersionsAreRefusedByKey() {
        String file = project.write("old.csv", "id,tier,since,till", "7,A,2024-01-01,2024-01-03", "7,B,2024-01-02,");

        project.annals("load", file, "--versions").ended(1, "--from-column");
        project.annals("load", file, "--versions", "--from-column", "since", "--to-column", "till")
                .ended(1, "old.csv:2 and old.csv:3", "id=7", "overlap");
    }

    @Test
    void aDryRunWritesNothingAndShowsThePreviousEnd() {
        assertThat(project.annals(
                                "load",
                                project.write("a.csv", "id,tier", "1,A"),
                                "--extract",
                                "2024-01-01",
                                "--dry-run")
                        .succeeded()
                        .out())
                .contains("INSERT");
        assertThat(project.folder().resolve("warehouse")).doesNotExist();
        extract("01", "1,A").succeeded();
        extract("02", "1,B").succeeded();
        long epoch = project.look(tables -> tables.snapshot().epoch());

        Outcome plan = project.annals("retract", "--load", "2", "--dry-run", "--output", "csv")
                .succeeded();

        assertThat(plan.out().replace("T00:00:00Z", "").lines())
                .containsExactly(
                        "operation,id,tier,valid_from,valid_to,is_current,previous_end",
                        "CHANGE PERIOD,1,A,2024-01-01,9999-12-31,true,2024-01-02",
                        "DELETE,1,B,2024-01-02,9999-12-31,true,9999-12-31");
        assertThat(project.<Long>look(tables -> tables.snapshot().epoch())).isEqualTo(epoch);
        project.annals("retract", "--load", "3").ended(1, "has no load 3");
        project.annals("retract", "--key", "id=1", "--at", "2024-01-02").ended(1, "--load 2");
    }

    @Test
    void everyTypeSurvivesIcebergAndComesBackFromParquet() throws IOException {
        String columns =
                "columns: {id: 'DECIMAL(20, 2)', k: BYTES, t: TINYINT, f: FLOAT, d: DOUBLE, b: BOOLEAN, x: BINARY(2), day: DATE,"
                        + " clock: TIME(6), local: TIMESTAMP(6), nanos: TIMESTAMP_LTZ(9), m: 'MAP<INT, ARRAY<ROW<s STRING, at TIMESTAMP_LTZ(3)>>>',"
                        + " bag: MULTISET<STRING>, r: 'ROW<a INT, b INT>'}, key: [id, k, day, local], properties: {format-version: 3}, scd: 1";
        String row =
                "{\"id\":-1.50,\"k\":\"AAE=\",\"t\":-5,\"f\":1.1,\"d\":\"NaN\",\"b\":true,\"x\":\"//8=\",\"day\":\"1900-01-01\","
                        + "\"clock\":\"01:02:03.000004\",\"local\":\"1969-12-31T23:59:59.999999\",\"nanos\":\"2024-01-01T00:00:00.000000001Z\","
                        + "\"m\":{\"1\":[{\"s\":\"é\",\"at\":\"2024-01-01T00:00:00Z\"},null],\"2\":null,\"3\":[]},\"bag\":{\"a\":2},\"r\":{\"a\":null,\"b\":null}}";
        String topic = Rig.topic(1);
        project.table(columns + ", time: $kafka.timestamp, topic: " + topic);
        for (String value : List.of(row.replace("-5", "6"), row)) {
            Rig.kafka().send(topic, List.of(value));
            project.catchUp();
        }
        assertThat(project.annals("show", "--output", "json", "--key", "id=-1.5", "--key", "k=AAE=")
                        .out())
                .isEqualTo(row + "\n");
        project.annals("rebuild").ended(0, "already agrees");
        Path parquet = Path.of(project.<String>look(
                tables -> OtherEngine.tasks(tables.history()).get(0).file().location()));
        Files.copy(parquet, project.folder().resolve("copy.parquet"));

        project.write(Project.FILE, "tables: {shop.copy: {" + columns + "}}");
        project.annals("load", "copy.parquet", "--extract", "2024-01-01").succeeded();

        assertThat(project.annals("show", "--output", "json").out()).isEqualTo(row + "\n");
        project.annals("load", project.write("cut.parquet", "PAR1"), "--extract", "2024-01-02")
                .ended(1, "cut.parquet cannot be read");
    }

    @Test
    void manyPartitionsGetAFileEach() {
        project.table(ITEMS + ", partition-by: [day(valid_from), tier]");
        String rows = IntStream.range(0, 200)
                .mapToObj(id -> id + "," + "long ".repeat(100) + ","
                        + LocalDate.of(2024, 1, 1).plusDays(id % 40))
                .collect(joining("\n"));

        project.annals("load", project.write("changes.csv", "id,tier,at", rows)).succeeded();

        assertThat(project.show()).hasSize(200);
        assertThat(project.<List<FileScanTask>>look(tables -> OtherEngine.tasks(tables.history())))
                .hasSize(40);
    }
}
