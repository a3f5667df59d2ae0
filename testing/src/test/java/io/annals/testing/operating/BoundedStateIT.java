package io.annals.testing.operating;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.ThreadUtils;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A job whose state has dropped most of the past still puts each change in its place. */
class BoundedStateIT {

    @TempDir
    Path folder;

    private final String hook = UUID.randomUUID().toString();

    @Test
    void aStartWithNoStateLeavesTheOldJournalUnreadUntilAChangeNeedsIt() throws IOException {
        String topic = Rig.topic(1);
        Project project = new Project(folder)
                .table("columns: {id: INT, v: INT}, key: [id], time: at, time-unit: seconds, delete-when: {v: [-1]},"
                        + " properties: {annals.maintenance: false}, topic: " + topic);
        project.annals(
                        "load",
                        project.write(
                                "a.csv",
                                "id,v,at",
                                IntStream.range(0, 120_000)
                                        .mapToObj(n -> n % 100 + "," + n / 60_000 + "," + 10 * n)
                                        .collect(joining("\n"))))
                .succeeded();

        project.annals("load", project.write("b.csv", "id,v,at", "1,2,2000000", "2,-1,2000000"))
                .succeeded();
        Path oldest = project.look(tables -> OtherEngine.tasks(tables.journal()).stream()
                .map(FileScanTask::file)
                .max(Comparator.comparingLong(DataFile::recordCount))
                .map(file -> Path.of(file.location().replaceFirst("^file:", "")))
                .orElseThrow());

        Files.move(oldest, folder.resolve("aside"));
        Rig.kafka()
                .send(
                        topic,
                        List.of(
                                change(1, 2, 2_000_001),
                                change(2, 3, 2_000_001),
                                change(3, 3, 2_000_001),
                                change(100, 3, 2_000_001)));
        project.catchUp().ended(0, "building state", "3 opened, 1 closed, 1 duplicate");
        Files.move(folder.resolve("aside"), oldest);

        Rig.kafka()
                .send(topic, List.of(change(1, 7, 15), change(2, 7, 1_999_999), change(4, 0, 45), change(101, 7, 5)));
        project.catchUp().ended(0, "1 duplicate");
        assertThat(project.show("--key", "id=1"))
                .extracting(row -> row.get("v").asInt())
                .containsExactly(0, 7, 0, 1, 2);
        project.annals("rebuild").ended(0, "already agrees");
    }

    /** The first read of the journal is slow, so the second runs in the background, where it never ends. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    @Tag("slow")
    void commitsPassAChangeThatWaitsForItsPastAndTheNextStartReadsOnlyThat(boolean keepsState) {
        Feed feed = new Feed(new Random(1), Shape.PLAIN, 1, 1);
        Project project = new Project(folder)
                .table(
                        feed.settings(),
                        HookedCatalog.yaml(folder, hook),
                        "flink: {execution.checkpointing.interval: 100 ms}");
        feed.apply(
                new Step.Send(IntStream.range(0, 300)
                        .mapToObj(n -> fact(3 * (n % 3), 10 + n))
                        .toList()),
                project);
        try (Project.Running job = project.start("run")) {
            feed.send(List.of(fact(6, 1000)));
            job.await("the job to read", () -> project.committed() == feed.sent());
            HookedCatalog.hook(hook, new HookedCatalog.Hook() {
                @Override
                public void around(HookedCatalog.Attempt attempt) {
                    attempt.commit().run();
                }

                @Override
                public void opening() {
                    String thread = Thread.currentThread().getName();
                    ThreadUtils.sleepQuietly(
                            thread.startsWith("annals-catch-up")
                                    ? Rig.PATIENCE
                                    : Duration.ofMillis(thread.contains("timeline") ? 300 : 0));
                }
            });
            feed.send(List.of(fact(0, 1)));
            job.await("the first miss", () -> project.committed() == feed.sent());
            feed.send(List.of(fact(3, 2), fact(6, 1001), fact(3, 1002), fact(6, 1003)));
            job.await(
                    "the changes of the other key",
                    () -> project.history("--key", "id=6").size() == 103);
            assertThat(project.history("--key", "id=3")).hasSize(100);
            assertThat(project.status().get("shop.items").get("lag").asInt()).isPositive();
            job.await(
                    "the figures",
                    () -> project.status().get("shop.items").get("misses").asInt() == 3);
            assertThat(project.status().get("shop.items").get("state_bytes").asLong())
                    .isPositive();
            assertThat(project.status().get("shop.items").get("miss_rate").asDouble())
                    .isEqualTo(0.5);
            job.stop().succeeded();
        } finally {
            HookedCatalog.unhook(hook);
        }
        if (!keepsState) {
            project.deleteState();
        }
        project.catchUp().ended(0, "2 changes");
        feed.assertKept(project);
    }

    @Test
    void deletedKeysLeaveTheStateBeforeARunsLastSavepoint() throws IOException {
        String topic = Rig.topic(1);
        Project project = new Project(folder)
                .table(
                        "columns: {id: INT, v: INT}, key: [id], time: at, time-unit: seconds, delete-when: {v: [-1]}, topic: "
                                + topic);
        Rig.kafka()
                .send(
                        topic,
                        IntStream.range(0, 40_000)
                                .mapToObj(id -> change(id, id, id))
                                .toList());
        project.catchUp();
        long whileAlive = FileUtils.sizeOf(project.lastSavepoint().toFile());

        Rig.kafka()
                .send(
                        topic,
                        IntStream.range(0, 40_000)
                                .mapToObj(id -> change(id, -1, 50_000 + id))
                                .toList());
        project.catchUp();

        assertThat(FileUtils.sizeOf(project.lastSavepoint().toFile())).isLessThan(whileAlive / 2);
    }

    private static Fact fact(int id, int hour) {
        return new Fact(Fact.Kind.CHANGE, id, hour, null, null, Map.of("a", "x", "b", hour, "u", 0));
    }

    private static String change(int id, int value, int seconds) {
        return "{\"id\":" + id + ",\"v\":" + value + ",\"at\":" + seconds + "}";
    }
}
