package io.annals.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.job.embedded.EmbeddedEngine;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.Outcome;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Function;
import org.apache.commons.io.FileUtils;
import org.apache.flink.api.common.JobID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One writer a table, and no stale state. */
class WritersIT {
    private static final String QUICK = "execution.checkpointing.interval: 100 ms";

    @TempDir
    Path folder;

    private final Feed feed = new Feed(new Random(Story.seed("writers")), Shape.PLAIN, 20, 50);
    private final String hook = UUID.randomUUID().toString();

    private Project project(String name, String flink) {
        return new Project(folder.resolve(name))
                .table(
                        feed.settings(),
                        HookedCatalog.yaml(folder, hook + name),
                        "flink: {" + QUICK + ", " + flink + "}");
    }

    private String savepoint(Project project, String name) throws IOException {
        FileUtils.copyDirectory(
                project.lastSavepoint().toFile(), folder.resolve(name).toFile());
        return "execution.state-recovery.path: 'file://" + folder.resolve(name) + "'";
    }

    @Test
    void aSecondWriterYieldsUnlessItTakesOver() {
        Project first = project("first", "");
        Project second = project("second", "");
        feed.send(100);
        try (Project.Running job = first.start("run")) {
            job.await("the first commit", () -> first.committed() == feed.sent());

            second.annals("run").ended(1, "has a writer", "--take-over");
            second.annals("rebuild").ended(1, "has a writer", "--take-over");
            second.catchUp("--take-over");
            feed.send(100);

            job.outcome().join().ended(1, "taken the table over");
        }
        assertThat(first.committed()).isEqualTo(100);
        second.catchUp();
        feed.assertKept(second);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWriterThatWakesAfterATakeOverCommitsNothing(boolean pausedAtJournal) throws InterruptedException {
        Project sleeper = project("sleeper", "");
        Project winner = project("winner", "");
        CountDownLatch paused = new CountDownLatch(1);
        CountDownLatch wake = new CountDownLatch(1);
        HookedCatalog.hook(hook + "sleeper", attempt -> {
            if (attempt.content() && attempt.journal() == pausedAtJournal) {
                paused.countDown();
                wake.await();
            }
            attempt.commit().run();
        });
        feed.send(100);
        try (Project.Running job = sleeper.start("run")) {
            paused.await();
            Function<HistoryTables, String> snapshots = tables ->
                    tables.journal().currentSnapshot() + " " + tables.history().currentSnapshot();
            String before;
            try {
                feed.send(100);
                winner.catchUp("--take-over");
                before = winner.look(snapshots);
            } finally {
                wake.countDown();
            }

            job.outcome().join().ended(1, "taken the table over");
            assertThat(winner.look(snapshots)).isEqualTo(before);
        }
        feed.assertKept(winner);
    }

    @Test
    void ofTwoRestoresOfOneSavepointOnlyOneCommits() throws IOException {
        Project origin = project("origin", "");
        feed.send(100);
        origin.catchUp();
        String restore = savepoint(origin, "savepoint");
        try (Project.Running one = project("one", restore).start("run", "--take-over");
                Project.Running two = project("two", restore).start("run", "--take-over")) {
            one.await("both to run", () -> Rig.runningJobs().size() == 2);
            feed.send(200);

            ((Outcome) CompletableFuture.anyOf(one.outcome(), two.outcome()).join()).ended(1, "stale");
            Rig.await("the winner's commits", () -> origin.committed() == feed.sent());
            assertThat(List.of(one.stop().status(), two.stop().status())).containsExactlyInAnyOrder(0, 1);
        }
        feed.assertKept(origin);
    }

    @Test
    void anOlderSavepointIsRefusedAndRebuildIsTheWayOut() throws IOException {
        Project project = project("project", "");
        feed.send(100);
        project.catchUp();
        String older = savepoint(project, "older");
        feed.send(100);
        project.catchUp();

        project("restored", older).annals("run").ended(1, "stale", "rebuild PIPELINE --savepoint");

        project.annals("rebuild", "--savepoint", "../fresh").succeeded();
        feed.send(100);
        try (Project.Running job = project(
                        "restored", "execution.state-recovery.path: 'file://" + folder.resolve("fresh") + "'")
                .start("run")) {
            job.await("the commits", () -> project.committed() == feed.sent());
        }
        feed.assertKept(project);
    }

    @Test
    void aReusedJobIdLosesNothing() {
        String fixed = "$internal.pipeline.job-id: '" + new JobID() + "'";
        Project project = project("project", fixed);
        for (int start = 0; start < 2; start++) {
            // One cluster never takes an id twice. Application mode has a new cluster each time.
            try (EmbeddedEngine engine = new EmbeddedEngine(Map.of("parallelism.default", "1"))) {
                feed.send(100);
                project.on(engine).catchUp();
            }
        }
        feed.assertKept(project);
    }
}
