package io.annals.testing.interop;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.pipeline.Pipeline;
import io.annals.store.StoreSnapshot;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionTimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The real process, killed again and again. It is slow, so it runs with the tests of outside programs. */
@Tag("interop")
class KillIT {
    /** The simulation kills at every step. These show the same of a real process, and {@code -Dkills=N} makes more. */
    private static final int KILLS = Integer.getInteger("kills", 6);

    @TempDir
    Path folder;

    @Test
    void nothingIsLostOrDoubled() throws Exception {
        Random random = new Random(Story.seed("kill -9"));
        Feed feed = new Feed(random, Shape.PLAIN, 200, 300);
        Project project =
                new Project(folder).table(feed.settings(), "flink: {execution.checkpointing.interval: 100 ms}");
        Path output = folder.resolve("output");
        int whileBehind = 0;

        for (int kill = 0; kill < KILLS; kill++) {
            Process process = Processes.start(Processes.annals(folder, "run", Project.FILE), output);
            // Most kills fall just after some commit to the journal, so that later starts find a checkpoint or a
            // journal. The others fall on a start that has raised the epoch.
            long before = progress(project);
            long commits = kill % 3 == 0 && random.nextBoolean() ? 0 : 1 + random.nextInt(4);
            long epoch =
                    before < 0 ? 0 : project.look(tables -> tables.snapshot().epoch());
            Set<Long> seen = new HashSet<>(List.of(before, -1L, 0L));
            int known = seen.size();
            Awaitility.await()
                    .pollInSameThread()
                    .pollInterval(Duration.ofMillis(40))
                    .atMost(Rig.PATIENCE)
                    .until(() -> {
                        assertThat(process.isAlive())
                                .as("the process is alive: %s", Files.readString(output))
                                .isTrue();
                        feed.send(5);
                        long now = progress(project);
                        seen.add(now);
                        return seen.size() - known >= Math.max(1, commits)
                                || (commits == 0
                                        && now >= 0
                                        && project.look(tables ->
                                                        tables.snapshot().epoch())
                                                > epoch);
                    });
            // A random delay moves the kill on, into the history's commit or the next checkpoint.
            Thread.sleep(random.nextBoolean() ? 0 : random.nextInt(400));
            Processes.kill(process);
            whileBehind += project.look(tables -> tables.snapshot().isHistoryBehind()) ? 1 : 0;
            if (kill % 3 == 1) {
                project.deleteState();
            }
        }
        project.catchUp();

        System.out.println(whileBehind + " of " + KILLS + " kills left the history behind its journal");
        assertThat(output).content().contains("Going on from the last checkpoint", "building state from the tables");
        feed.assertKept(project);
    }

    @Test
    void aJobGoesOnByItselfWhenACommandIsKilledAndTheCommandWhenTheJobIs() throws Exception {
        Feed feed = new Feed(new Random(Story.seed("killed beside")), Shape.PLAIN, 20, 30);
        Project project =
                new Project(folder).table(feed.settings(), "flink: {execution.checkpointing.interval: 100 ms}");
        Path output = folder.resolve("output");
        feed.send(100);
        Path jobOutput = folder.resolve("job-output");
        Process job = Processes.start(Processes.annals(folder, "run", Project.FILE), jobOutput);
        try {
            Rig.await(
                    "the first commit",
                    () -> Files.exists(folder.resolve("warehouse/shop/items")) && project.committed() == feed.sent());
            long epoch = project.look(tables -> tables.snapshot().epoch());
            Process command = Processes.start(Processes.annals(folder, "rebuild", Project.FILE), output);
            Rig.await(
                    "the command's claim",
                    () -> project.look(tables -> tables.snapshot().epoch()) > epoch);
            Processes.kill(command);
            feed.send(100);
            Rig.await("the job to go on", () -> project.committed() == feed.sent());

            // A job that stands still cannot answer.
            Processes.run(new ProcessBuilder("kill", "-STOP", "" + job.pid())).succeeded();
            Step load = feed.story.extract();
            Project.Running waiting = project.startCall(feed.command(load, project));
            waiting.await("its wait", () -> waiting.progress().contains("to hand it over"));
            Processes.kill(job);
            waiting.outcome().join().ended(0, "load 1");
            feed.model.apply(load);
        } catch (ConditionTimeoutException e) {
            throw new AssertionError("The job has said:\n" + Files.readString(jobOutput), e);
        } finally {
            Processes.kill(job);
        }
        feed.apply(new Step.Send(feed.story.changes(100)), project);
        feed.assertKept(project);
    }

    /** The number of records in the journal, or -1 before there is one. */
    private static long progress(Project project) {
        Pipeline pipeline = project.pipeline();
        try (StoreSnapshot tables = pipeline.locate(pipeline.single()).find()) {
            return tables == null ? -1 : tables.offsets().sum();
        }
    }
}
