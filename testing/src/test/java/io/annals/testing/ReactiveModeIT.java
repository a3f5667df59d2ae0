package io.annals.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.job.embedded.EmbeddedEngine;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Flink's reactive mode gives every task all the slots that there are, the committer too. */
class ReactiveModeIT {
    @TempDir
    Path folder;

    @Test
    void aJobScalesUpWithItsStateAndDownAgain() {
        Feed feed = new Feed(new Random(Story.seed("reactive")), Shape.PLAIN, 20, 50);
        Project project =
                new Project(folder).table(feed.settings(), "flink: {execution.checkpointing.interval: 100 ms}");
        feed.send(100);
        project.catchUp();

        Map<String, String> reactive =
                Map.of("scheduler-mode", "reactive", "parallelism.default", "1", "taskmanager.numberOfTaskSlots", "3");
        try (EmbeddedEngine engine = new EmbeddedEngine(reactive);
                Project.Running job = new Project(folder).on(engine).start("run")) {
            feed.send(100);
            job.await("the commit", () -> project.committed() == feed.sent());
            assertThat(job.stop().succeeded().err()).doesNotContain("building state");
        }

        feed.send(100);
        assertThat(project.catchUp().err()).doesNotContain("building state");
        feed.assertKept(project);
    }
}
