package io.annals.testing;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.store.data.KeyGroups;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.OtherEngine;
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

/** The loads that need Flink, a broker, a catalog that fails or another engine. */
class LoadIT {
    private static final String ITEMS = "columns: {id: INT, tier: STRING}, key: [id], time: at";

    private Project project;

    @BeforeEach
    void writePipeline(@TempDir Path folder) {
        project = new Project(folder).table(ITEMS);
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
    void aLargeLoadWritesEachSubtasksOwnFilesWithoutAJob() {
        project.table(ITEMS, "flink: {parallelism.default: 3}");
        project.write(
                "a.csv",
                "id,tier,at",
                IntStream.range(0, 600_000)
                        .mapToObj(n -> n % 150_000 + "," + n / 300_000 + ",2024-01-0" + (1 + n / 150_000))
                        .collect(joining("\n")));

        project.annals("load", "a.csv").ended(0, "600,000 read, 300,000 unchanged, 300,000 opened");

        List<KeyGroups> groups = project.look(tables -> tables.snapshot().scanHistory().files().stream()
                .map(KeyGroups::of)
                .distinct()
                .toList());
        assertThat(groups)
                .containsExactlyInAnyOrder(
                        KeyGroups.ofSubtask(0, 3), KeyGroups.ofSubtask(1, 3), KeyGroups.ofSubtask(2, 3));
        project.annals("verify").succeeded();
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
