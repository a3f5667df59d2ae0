package io.annals.testing.interop;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.Shape;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Tables;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.StreamSupport;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A thousand commits of random updates, with maintenance at its defaults. It takes minutes. */
@Tag("soak")
class HealthIT {
    private static final int COMMITS = 1000;

    @TempDir
    Path folder;

    @Test
    void countsLevelOffAndAScanStaysCheap() {
        Feed feed = new Feed(new Random(Story.seed("health")), Shape.PLAIN, 20_000, 1_000_000);
        Project project =
                new Project(folder).table(feed.settings(), "flink: {execution.checkpointing.interval: 10 ms}");
        Map<String, Long> earlier = new TreeMap<>();
        Map<String, Long> later = new TreeMap<>();
        feed.send(100_000);

        try (Project.Running job = project.start("run")) {
            job.await("the first commits", () -> project.committed() == feed.sent());
            try (Tables tables = project.tables()) {
                for (long commit = 0;
                        commit < COMMITS;
                        commit = Long.parseLong(tables.history().properties().get("annals.commit"))) {
                    // Checkpoints are held up by the commit before, so each takes in what has been sent meanwhile.
                    long last = commit;
                    feed.send(40);
                    Awaitility.await()
                            .pollInSameThread()
                            .pollInterval(Duration.ofMillis(25))
                            .atMost(Rig.PATIENCE)
                            .until(() -> {
                                tables.history().refresh();
                                return Long.parseLong(
                                                tables.history().properties().get("annals.commit"))
                                        > last;
                            });
                    if (commit > 400 && commit % 5 == 0) {
                        tables.refresh();
                        count(tables, commit <= 700 ? earlier : later);
                    }
                }
            }
            job.stop().succeeded();
        }

        System.out.println(
                "The most in commits 401 to 700: " + earlier + "\nThe most in commits 701 to 1000: " + later);
        later.forEach((what, max) -> assertThat(max).as(what).isLessThanOrEqualTo(earlier.get(what) * 5 / 4 + 10));
        assertThat(project.history()).isEqualTo(feed.model.history());
        try (Tables tables = project.tables()) {
            long opened = OtherEngine.tasks(tables.history()).stream()
                    .mapToLong(FileScanTask::sizeBytes)
                    .sum();
            long fresh = OtherEngine.freshCopy(tables.history()).stream()
                    .mapToLong(DataFile::fileSizeInBytes)
                    .sum();
            System.out.println("A scan opens " + opened + " bytes, and of a fresh copy " + fresh);
            assertThat(opened).isLessThanOrEqualTo(2 * fresh);
        }
    }

    private static void count(Tables tables, Map<String, Long> max) {
        Map.of("history", tables.history(), "journal", tables.journal()).forEach((name, table) -> {
            Snapshot snapshot = table.currentSnapshot();
            max.merge(name + " data files", Long.parseLong(snapshot.summary().get("total-data-files")), Math::max);
            max.merge(name + " delete files", Long.parseLong(snapshot.summary().get("total-delete-files")), Math::max);
            max.merge(
                    name + " manifests",
                    (long) snapshot.allManifests(table.io()).size(),
                    Math::max);
            max.merge(
                    name + " snapshots",
                    StreamSupport.stream(table.snapshots().spliterator(), false).count(),
                    Math::max);
            for (String part : List.of("data", "metadata")) {
                max.merge(
                        name + " files on disk in " + part,
                        (long) new File(table.location(), part).list().length,
                        Math::max);
            }
        });
    }
}
