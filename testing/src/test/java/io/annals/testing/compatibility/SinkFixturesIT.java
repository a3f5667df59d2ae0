package io.annals.testing.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A Flink SQL job with the sink must go on from the savepoint that each release stopped it with. */
class SinkFixturesIT {
    private static final Path ALL = Path.of("src/test/resources/sink-fixtures");

    @TempDir
    Path folder;

    static Stream<String> releases() {
        return Fixture.releases(ALL);
    }

    @ParameterizedTest
    @MethodSource("releases")
    void isRestoredAndContinued(String release) throws Exception {
        Path home = Fixture.unpack(ALL, release, folder);
        Feed feed = Fixture.feed("sink-" + release, Shape.PLAIN);
        Project project = Fixture.project(home, feed, "");
        Fixture.steps(home).forEach(step -> feed.send(((Step.Send) step).facts()));
        assertThat(project.history()).as("as stored").isEqualTo(feed.model.history());

        feed.send(300);
        Configuration restoring = Rig.engine().configuration();
        keepAll(
                project,
                feed,
                restoring.set(StateRecoveryOptions.SAVEPOINT_PATH, "file://" + home.resolve("savepoint")));

        assertThat(project.history()).isEqualTo(feed.model.history());
        assertThat(project.journal()).hasSize((int) feed.sent());
        assertThat(project.<Boolean>look(tables -> tables.snapshot().hasEarlierFormat()))
                .as("the format that it was stored in")
                .isFalse();
    }

    @Test
    @EnabledIfSystemProperty(named = "fixture", matches = ".+")
    void write() throws Exception {
        String release = System.getProperty("fixture");
        Path home = folder.resolve(release);
        Files.createDirectories(home.resolve("warehouse"));
        Feed feed = Fixture.feed("sink-" + release, Shape.PLAIN);
        Step.Send step = new Step.Send(feed.story.changes(600));
        feed.send(step.facts());

        Files.move(
                keepAll(Fixture.project(home, feed, ""), feed, Rig.engine().configuration()),
                home.resolve("savepoint"));
        Fixture.pack(ALL, home, List.of(step));
    }

    /** Runs the job until it has committed all of the feed, and returns the savepoint that it stops with. */
    private Path keepAll(Project project, Feed feed, Configuration flink) throws Exception {
        flink.setString("execution.checkpointing.interval", "200 ms");
        StreamTableEnvironment sql = StreamTableEnvironment.create(Rig.engine().environment(flink));
        String columns = "(id INT, a STRING, b INT, u INT, `at` STRING, rev BIGINT, op STRING)";
        sql.executeSql("""
                CREATE TABLE feed %s WITH ('connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s',
                  'scan.startup.mode' = 'earliest-offset', 'format' = 'json')""".formatted(columns, feed.topic, Rig.kafka().address()));
        sql.executeSql("CREATE TABLE history %s WITH ('connector' = 'annals', 'pipeline' = '%s')"
                .formatted(columns, project.folder().resolve(Project.FILE)));
        JobClient job = sql.executeSql("INSERT INTO history SELECT * FROM feed")
                .getJobClient()
                .orElseThrow();
        CompletableFuture<?> ended = job.getJobExecutionResult();
        Rig.await(
                "the commit",
                () -> ended.getNow(null) == null
                        && project.committed() >= 0
                        && project.journal().size() >= feed.sent());
        return Path.of(URI.create(job.stopWithSavepoint(false, "file://" + folder, SavepointFormatType.CANONICAL)
                .get()));
    }
}
