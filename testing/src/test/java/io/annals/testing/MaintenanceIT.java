package io.annals.testing;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.store.StoreWriter;
import io.annals.store.catalog.TableRole;
import io.annals.store.data.DataFileJson;
import io.annals.store.data.KeyGroups;
import io.annals.store.iceberg.IcebergSnapshot;
import io.annals.store.journal.JournalWriter;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Maintenance beside a writer whose commits keep hitting the files that it rewrites. */
class MaintenanceIT {
    @TempDir
    Path folder;

    private final String hook = UUID.randomUUID().toString();

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    @Tag("slow")
    void compactionGetsThroughWhileCommitsKeepComing(int format) {
        Feed feed = new Feed(new Random(Story.seed("maintenance on format " + format)), Shape.PLAIN, 300, 100_000);
        Project project = new Project(folder)
                .table(
                        feed.settings() + ", properties: {format-version: " + format + ", annals.max-snapshots: 10}",
                        HookedCatalog.yaml(folder, hook),
                        "flink: {execution.checkpointing.interval: 10 ms}");
        AtomicInteger swapsThatCarriedDeletes = new AtomicInteger();
        HookedCatalog.hook(hook, attempt -> {
            attempt.commit().run();
            Snapshot snapshot = attempt.metadata().currentSnapshot();
            if (snapshot != null
                    && snapshot.operation().equals("replace")
                    && snapshot.summary().containsKey("added-delete-files")) {
                swapsThatCarriedDeletes.incrementAndGet();
            }
        });
        feed.send(20_000);

        try (Project.Running job = project.start("run")) {
            job.await("rewrites during which rows died", () -> {
                feed.send(200);
                return swapsThatCarriedDeletes.get() >= 3;
            });
            job.await("the last commit", () -> project.committed() == feed.sent());
        }

        feed.assertKept(project);
        project.annals("maintain").succeeded();
        try (Tables tables = project.tables()) {
            assertThat(OtherEngine.read(tables.history())).hasSameSizeAs(feed.model.history());
            assertThat(tables.history().snapshots()).hasSizeLessThanOrEqualTo(10);
            assertThat(OtherEngine.tasks(tables.history())).hasSizeLessThanOrEqualTo(4);
        }
        feed.send(200);
        project.catchUp().ended(0, "Going on from the last checkpoint");
        feed.assertKept(project);
    }

    @Test
    void maintainSortsAndSplitsWhatAnotherEngineMixedAndDropsItsDeadDeletes() {
        Feed feed = new Feed(new Random(Story.seed("maintain")), Shape.PLAIN, 50, 1000);
        Project project = new Project(folder).table(feed.shape.settings());
        for (int load = 0; load < 2; load++) {
            feed.apply(new Step.LoadChanges(feed.story.changes(300)), project);
        }
        assertThat(project.<Boolean>look(tables -> OtherEngine.compact(tables.history())))
                .isTrue();
        feed.apply(new Step.LoadChanges(feed.story.changes(600)), project);

        project.table(feed.shape.settings().replace("u: INT}", "u: INT, not_applied_yet: INT}"));
        project.annals("maintain").succeeded();

        assertThat(project.history()).isEqualTo(feed.model.history());
        try (Tables tables = project.tables()) {
            assertThat(tables.history().currentSnapshot().summary())
                    .containsEntry("total-delete-files", "0")
                    .containsEntry("total-data-files", "2");
            Map<Object, List<Integer>> idsByOpenness = OtherEngine.read(tables.history()).stream()
                    .collect(Collectors.groupingBy(
                            row -> row.getField("is_current"),
                            Collectors.mapping(row -> (Integer) row.getField("id"), Collectors.toList())));
            assertThat(idsByOpenness)
                    .hasSize(2)
                    .allSatisfy((open, ids) -> assertThat(ids).isSorted());
            assertThat(tables.history()
                            .newScan()
                            .filter(Expressions.equal("is_current", true))
                            .planFiles())
                    .hasSize(1);
        }
        project.annals("maintain").ended(0, "0 files compacted");
    }

    @Test
    void maintainRemovesOldUncommittedFilesButNotASinksOrAnotherEngines() throws IOException {
        Project project = new Project(folder).table("columns: {id: INT}, key: [id], time: at");
        project.annals("load", project.write("a.csv", "id,at", "1,2024-01-01")).succeeded();
        Path ofAJob = uncommittedFile(project, "topic");
        Path ofASink = uncommittedFile(project, Origin.QUERY);
        Path ofAnotherEngine = Files.copy(ofAJob, ofAJob.resolveSibling("00000-0-other.parquet"));
        FileUtils.listFiles(folder.toFile(), new String[] {"parquet"}, true)
                .forEach(file -> file.setLastModified(
                        file.lastModified() - Duration.ofDays(2).toMillis()));

        project.annals("maintain").ended(0, "0 uncommitted files removed");
        project.annals("maintain", "--uncommitted-older-than", "1").ended(2, "--uncommitted-older-than");
        project.annals("maintain", "--uncommitted-older-than", "1d")
                .ended(0, "1 uncommitted file removed", "--sink-files");
        assertThat(ofAJob).doesNotExist();
        assertThat(ofASink).exists();
        project.annals("maintain", "--uncommitted-older-than", "1d", "--sink-files")
                .ended(0, "1 uncommitted file removed");
        assertThat(ofASink).doesNotExist();
        assertThat(ofAnotherEngine).exists();
        project.annals("rebuild").ended(0, "already agrees");
        assertThat(project.show()).hasSize(1);
    }

    private static Path uncommittedFile(Project project, String source) {
        try (StoreWriter writer = project.claim();
                JournalWriter out = writer.snapshot().target().journalWriter(KeyGroups.ALL)) {
            out.write(new Decoded.Erased(new Origin(writer.epoch(), 0, source, 0, 0, 0)));
            return Path.of(
                    DataFileJson.read(((IcebergSnapshot) writer.snapshot()).table(TableRole.JOURNAL), out.finish())
                            .get(0)
                            .location()
                            .replaceFirst("^file:", ""));
        }
    }

    @Test
    void maintainEndsWithASmallTargetSizeAndHasNothingToDoTheNextTime() {
        Project project = new Project(folder)
                .table("columns: {id: INT, note: STRING}, key: [id], time: at,"
                        + " properties: {write.target-file-size-bytes: 30000, annals.maintenance: false}");
        String rows = IntStream.range(0, 20_000)
                .mapToObj(id -> id + ",a note that compresses well " + id + ",2024-01-01")
                .collect(joining("\n"));
        project.annals("load", project.write("a.csv", "id,note,at", rows)).succeeded();
        assertThat(project.annals("maintain").succeeded().err()).doesNotContain(" 0 files compacted");
        project.annals("maintain").ended(0, " 0 files compacted");
        assertThat(project.show()).hasSize(20_000);
    }
}
