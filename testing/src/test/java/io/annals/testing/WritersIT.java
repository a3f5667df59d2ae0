package io.annals.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.Outcome;
import io.annals.job.embedded.EmbeddedEngine;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One writer a table at a time. */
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

    @Test
    void aSecondWriterYieldsUnlessItTakesOver() {
        Project first = project("first", "");
        Project second = project("second", "");
        feed.send(100);
        try (Project.Running job = first.start("run")) {
            job.await("the first commit", () -> first.committed() == feed.sent());

            second.annals("run").ended(1, "has a writer", "--take-over");

            second.catchUp("--take-over");
            feed.send(100);

            job.outcome().join().ended(1, "taken over by another writer");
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
            Function<Tables, String> snapshots = tables ->
                    tables.journal().currentSnapshot() + " " + tables.history().currentSnapshot();
            String before;
            try {
                feed.send(100);
                winner.catchUp("--take-over");
                before = winner.look(snapshots);
            } finally {
                wake.countDown();
            }

            job.outcome().join().ended(1, "taken over by another writer");
            assertThat(winner.look(snapshots)).isEqualTo(before);
        }
        feed.assertKept(winner);
    }

    @Test
    void ofTwoRestoresOfOneSavepointOnlyOneCommits() throws IOException {
        Project origin = project("origin", "");
        feed.send(100);
        origin.catchUp();
        String restore = origin.keepSavepoint(folder.resolve("savepoint"));
        try (Project.Running one = project("one", restore).start("run", "--take-over");
                Project.Running two = project("two", restore).start("run", "--take-over")) {
            feed.send(200);

            ((Outcome) CompletableFuture.anyOf(one.outcome(), two.outcome()).join())
                    .ended(1, "taken over by another writer");
            Rig.await("the winner's commits", () -> origin.committed() == feed.sent());
            assertThat(List.of(one.stop().status(), two.stop().status())).containsExactlyInAnyOrder(0, 1);
        }
        feed.assertKept(origin);
    }

    @Test
    void twoJobsThatKeepRestartingNeverTakeTheTableFromEachOther() {
        List<String> writers = new CopyOnWriteArrayList<>();
        Map<String, AtomicInteger> crashes = Map.of("first", new AtomicInteger(), "second", new AtomicInteger());
        crashes.forEach((name, count) -> {
            AtomicInteger attempts = new AtomicInteger();
            HookedCatalog.hook(hook + name, attempt -> {
                if ((attempt.content() || attempt.claim()) && attempts.incrementAndGet() % 3 == 0) {
                    count.incrementAndGet();
                    throw new HookedCatalog.Crash();
                }
                synchronized (writers) {
                    attempt.commit().run();
                    if (attempt.journal() && (attempt.content() || attempt.claim())) {
                        writers.add(name);
                    }
                }
            });
        });
        String restarts = "restart-strategy: {type: fixed-delay, fixed-delay: {attempts: 1000, delay: 300 ms}}";
        Project first = project("first", restarts);
        Project second = project("second", restarts);

        try (Project.Running one = first.start("run")) {
            one.await("a crash", () -> sendAndSee(crashes.get("first").get() > 0));
            // It is planned while the first is down, and so gets as far as its own job.
            try (Project.Running refused = second.start("run")) {
                one.await("the refusal", () -> sendAndSee(refused.outcome().isDone()));
                refused.outcome().join().ended(1, "has a writer");
            }
            assertThat(writers).containsOnly("first");

            try (Project.Running two = second.start("run", "--take-over")) {
                two.await(
                        "the first job's end",
                        () -> sendAndSee(
                                one.outcome().isDone() && crashes.get("second").get() > 2));
                one.outcome().join().ended(1, "taken over by another writer");
                HookedCatalog.unhook(hook + "second");
                two.await("the last commit", () -> second.committed() == feed.sent());
            }
        }

        assertThat(writers).isSorted();
        feed.assertKept(second);
    }

    private boolean sendAndSee(boolean condition) {
        feed.send(5);
        return condition;
    }

    @Test
    void aJobThatIsRestartingIsStillTheWriter() {
        Project project =
                project("project", "restart-strategy: {type: fixed-delay, fixed-delay: {attempts: 1, delay: 3 s}}");
        HookedCatalog.hook(hook + "project", attempt -> {
            if (attempt.content()) {
                HookedCatalog.unhook(hook + "project");
                throw new HookedCatalog.Crash();
            }
            attempt.commit().run();
        });
        feed.send(100);
        try (Project.Running job = project.start("run")) {
            job.await("the failover", () -> Rig.restarts() == 1);

            project.annals("rebuild").ended(0, "to come back");

            job.await("the commit", () -> project.committed() == feed.sent());
        }
        feed.assertKept(project);
    }

    @Test
    void ofTwoLoadsThatStartTogetherEachGetsItsTurn() {
        CountDownLatch bothClaiming = new CountDownLatch(2);
        List<Project.Running> loads = Stream.of("1", "2")
                .map(id -> {
                    HookedCatalog.hook(hook + id, attempt -> {
                        HookedCatalog.unhook(hook + id);
                        bothClaiming.countDown();
                        bothClaiming.await();
                        attempt.commit().run();
                    });
                    Project project = project(id, "");
                    return project.start("load", project.write("a.csv", "id,at", id + ",2024-01-01"));
                })
                .toList();

        loads.forEach(load -> load.outcome().join().ended(0, "1 opened"));

        assertThat(project("reader", "").show()).hasSize(2);
    }

    @Test
    void aRefusedFirstLoadLeavesTheTablesOfTheWriterThatReplacedIt() {
        Project refused = project("refused", "");
        Project replacing = project("replacing", "");
        HookedCatalog.hook(hook + "refused", attempt -> {
            if (attempt.metadata().properties().containsKey("annals.dropping")) {
                HookedCatalog.unhook(hook + "refused");
                replacing
                        .annals("load", replacing.write("a.csv", "id,at", "1,2024-01-01"), "--take-over")
                        .succeeded();
            }
            attempt.commit().run();
        });

        refused.annals("load", refused.write("a.csv", "id,at", "bad,2024-01-01"))
                .ended(1, "Nothing was loaded");

        assertThat(replacing.show()).hasSize(1);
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
