package io.annals.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.core.Json;
import io.annals.core.journal.Erasure;
import io.annals.core.journal.JournalEntry;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Scan;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.iceberg.FileScanTask;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EraseIT {
    /** It sorts first, so it is among the bounds of every file that has it. */
    private static final String SECRET = "a-secret";

    private static final String KEY = "id=" + SECRET + "-id";
    private static final String TABLE =
            "columns: {id: STRING, email: STRING, n: INT}, key: [id], time: at, open-end: null";

    @TempDir
    Path folder;

    private static String change(String who, int day, Object n) {
        return Json.write(Map.of("id", who + "-id", "email", who + "@example.com", "n", n, "at", "2024-01-0" + day));
    }

    /** The entries' origins, with each file by its place in its load. */
    private static List<String> origins(Project project) {
        return project.journal().stream()
                .map(JournalEntry::origin)
                .map(origin -> (origin.load() == 0 ? origin : origin.from("")).toString())
                .toList();
    }

    private static void send(String topic, String... records) {
        Rig.kafka()
                .send(Stream.of(records)
                        .map(record -> new ProducerRecord<byte[], byte[]>(topic, record.getBytes(UTF_8)))
                        .toList());
    }

    @ParameterizedTest
    @ValueSource(strings = {"partition-by: []", "partition-by: [email], properties: {format-version: 3}"})
    void noFileKeepsAValueAndNothingBringsTheKeyBack(String settings) throws IOException {
        String topic = Rig.topic(1);
        Project project = new Project(folder).table("topic: " + topic + ", " + TABLE + ", " + settings);
        String extract =
                project.write("extract.jsonl", change(SECRET, 1, 7), change("kept", 1, 7), change("still", 1, 1));
        send(
                topic,
                change(SECRET, 1, 1),
                change("kept", 1, 1),
                change("still", 1, 1),
                change(SECRET, 2, "bad"),
                "{broken");
        project.catchUp();
        project.annals("load", extract, "--extract", "2024-01-03").succeeded();
        project.annals("retract", "--key", KEY, "--at", "2024-01-01").succeeded();
        Path data = folder.resolve("warehouse/shop/items/data");
        Files.writeString(
                data.resolve("cut-short-annals-"
                        + project.look(
                                tables -> tables.history().uuid().toString().substring(0, 8)) + ".parquet"),
                SECRET);
        List<String> others =
                project.brief().stream().filter(row -> !row.contains(SECRET)).toList();
        List<String> origins = origins(project);

        project.annals("erase", "--key", KEY).ended(2, "has 1 version and 3 journal entries", "add --yes");
        assertThat(holdingTheSecret())
                .anyMatch(name -> name.endsWith(".avro"))
                .anyMatch(name -> name.endsWith(".parquet"));
        project.annals("erase", "--key", KEY, "--yes")
                .ended(0, "Kafka (" + topic + ")", "Savepoints", "Rejects whose key was unreadable: 1");

        assertThat(holdingTheSecret()).isEmpty();
        assertThat(project.brief()).isEqualTo(others);
        assertThat(origins(project)).containsAll(origins).hasSize(origins.size() + 2);

        send(topic, change(SECRET, 5, 5), change("kept", 5, 5));
        project.catchUp().ended(0, "1 change", "1 of erased keys");
        project.catchUp("--from", "earliest");
        project.annals("load", extract, "--extract", "2024-01-09").ended(0, "erased keys, left out: 1");
        project.annals("erase", "--key", "id=404", "--yes").ended(0, "found nothing of id=404");
        assertThat(holdingTheSecret()).isEmpty();
        assertThat(project.brief("--key", "id=kept-id")).hasSize(4);
        project.annals("verify").succeeded();
    }

    @Test
    void runningItAgainFinishesWhatACrashLeftAndNamesWhatIsNotItsOwn() throws IOException {
        Project project = new Project(folder).table(TABLE, HookedCatalog.yaml(folder, "erase"));
        project.annals("load", project.write("a.jsonl", change(SECRET, 1, 1), change("kept", 1, 1)))
                .succeeded();
        project.write("warehouse/shop/items/data/by-spark.parquet", "not yet committed");
        HookedCatalog.hook("erase", attempt -> {
            if (attempt.content() && !attempt.journal()) {
                throw new HookedCatalog.Crash();
            }
            attempt.commit().run();
        });
        assertThatThrownBy(() -> project.annals("erase", "--key", KEY, "--yes"))
                .isInstanceOf(HookedCatalog.Crash.class);
        HookedCatalog.unhook("erase");
        project.write("warehouse/shop/items/metadata/00009-torn.metadata.json", "{\"format-version\": 2, \"table-u");
        project.annals("erase", "--key", KEY, "--yes").ended(0, "again in an hour");
        FileUtils.listFiles(folder.toFile(), null, true).forEach(file -> file.setLastModified(0));
        project.write(".annals/sql/job/chk-1/_metadata", "left by a killed insert");

        project.annals("erase", "--key", KEY, "--yes").ended(0, "1 file that", "by-spark.parquet", ".annals/sql/job");

        assertThat(holdingTheSecret()).isEmpty();
        assertThat(folder.resolve("warehouse/shop/items/data/by-spark.parquet")).exists();
        assertThat(project.journal()).filteredOn(Erasure.class::isInstance).hasSize(1);
        try (Tables tables = project.tables()) {
            tables.history()
                    .manageSnapshots()
                    .createTag("audit", tables.history().currentSnapshot().snapshotId())
                    .commit();
        }
        project.annals("erase", "--key", "id=kept-id", "--yes").ended(0, "tags or branches keep: audit");
        project.annals("erase", "--yes").ended(2, "one whole key");
    }

    @Test
    void besideARunningJobTheKeyAlsoLeavesItsStateAndItsCheckpoints() throws IOException {
        String topic = Rig.topic(1);
        Project project = new Project(folder)
                .table(
                        "topic: " + topic + ", " + TABLE,
                        "flink: {execution.checkpointing: {interval: 100 ms, snapshot-compression: false}, state.backend.rocksdb.compression.per.level: NO_COMPRESSION}");
        send(topic, change(SECRET, 1, 1));
        try (Project.Running job = project.start("run")) {
            job.await("the first commit", () -> project.committed() == 1);
            send(topic, change(SECRET, 2, 2), change("kept", 1, 1));
            job.await("the second commit", () -> project.committed() == 3);
            job.await(
                    "a checkpoint with the secret",
                    () -> holdingTheSecret().stream().anyMatch(name -> name.startsWith(".annals/state")));

            project.annals("erase", "--key", KEY, "--yes").succeeded();
            send(topic, change(SECRET, 3, 3), change("kept", 2, 2));

            job.await("the next commit", () -> project.committed() == 5);
            job.await("the secret to go", () -> holdingTheSecret().isEmpty());
            assertThat(Rig.restarts()).isZero();
        }
        assertThat(holdingTheSecret()).as("in the savepoint of the stop").isEmpty();
        assertThat(project.brief()).hasSize(2).noneMatch(row -> row.contains(SECRET));
    }

    @Test
    void manyKeysComeFromAFileAndEachDataFileIsWrittenOnce() throws IOException {
        Project project = new Project(folder).table("columns: {id: INT, part: STRING}, key: [id, part], time: at");
        project.annals(
                        "load",
                        project.write(
                                "a.csv",
                                "id,part,at",
                                IntStream.range(0, 5000)
                                        .mapToObj(id -> id + ",a,2024-01-01")
                                        .collect(joining("\n"))))
                .succeeded();
        String keys = project.write(
                "keys.csv",
                "\uFEFFnote;Part;ID\r",
                IntStream.range(2000, 6000).mapToObj(id -> "x;a;" + id).collect(joining("\r\n")));

        project.annals("erase", "--keys-from", keys)
                .ended(2, "3,000 keys that were found, of 4,000 given", "add --yes");
        project.annals("erase", "--keys-from", keys, "--yes")
                .ended(
                        0,
                        "3,000 keys that were found, of 4,000 given",
                        "nothing of 1,000 of the keys",
                        "'id=5000 part=a', ");

        assertThat(project.show()).hasSize(2000);
        assertThat(project.<List<FileScanTask>>look(tables -> OtherEngine.tasks(tables.history())))
                .singleElement()
                .matches(task -> task.deletes().isEmpty());
        project.annals("load", project.write("b.csv", "id,part,at", "5999,a,2024-01-01"))
                .ended(0, "erased keys, left out: 1");
        project.annals(
                        "erase",
                        "--yes",
                        "--keys-from",
                        project.write("more.jsonl", "{\"id\": 1, \"part\": \"a\"}", "{\"id\": 2000, \"part\": \"a\"}"))
                .ended(0, "1 had been erased before");
        project.annals("erase", "--yes", "--keys-from", project.write("bad.csv", "id,part", "2,a", "x,a"))
                .ended(1, "bad.csv:3", "Nothing was changed");
        project.annals("erase", "--yes", "--keys-from", project.write("half.csv", "id", "2"))
                .ended(1, "half.csv:1", "names the key's columns: id,part");
        assertThat(project.show()).hasSize(1999);
        project.annals("verify").succeeded();
    }

    /** The files of the warehouse, and of local state, in which the secret can be read. */
    private List<String> holdingTheSecret() throws IOException {
        return Scan.filesWith(folder, SECRET);
    }
}
