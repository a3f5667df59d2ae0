package io.annals.testing.interop;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.dist.EmbeddedKafka;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.FlinkHome;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Servers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One job after another on a session cluster that has Flink's default metaspace. It takes minutes. */
@Tag("soak")
class SessionIT {
    @Test
    void thirtyJobsFitSinceEachOnesClassesAreUnloaded(@TempDir Path folder) throws Exception {
        Project project = new Project(folder);
        try (Servers servers = new Servers("session");
                EmbeddedKafka kafka = new EmbeddedKafka(folder.resolve("kafka"), Map.of())) {
            project.environment().putAll(Storage.start(servers, folder));
            project.environment().put("KAFKA_SERVERS", kafka.address());
            kafka.createTopic("items", 3);
            Feed feed = new Feed(
                    new Random(Story.seed("session")),
                    Shape.PLAIN.filtered(Shape.FILTERS.get(1)),
                    50,
                    100,
                    kafka,
                    "items");
            String example = Files.readString(Rig.root().resolve("docker/pipeline.yaml"));
            project.write(
                    Project.FILE,
                    example.substring(0, example.indexOf("tables:")) + "tables: {shop.items: {" + feed.settings()
                            + "}}");
            FlinkHome flink = new FlinkHome(servers, folder, project.environment());
            List<Process> cluster = List.of(flink.start("jobmanager"), flink.start("taskmanager"));
            flink.awaitSlots(2);

            for (int job = 0; job < 30; job++) {
                feed.send(20);
                flink.run(
                                List.of("-p", "2"),
                                "run",
                                folder.resolve(Project.FILE).toString(),
                                "--until-caught-up")
                        .succeeded();
            }

            assertThat(cluster).allMatch(Process::isAlive);
            assertThat(project.history()).isEqualTo(feed.model.history());
        }
    }
}
