package io.annals.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Random input through real Kafka, Flink and Iceberg, against the naive model. */
class ModelIT {
    @TempDir
    Path folder;

    @Test
    void changesGiveTheModelsHistoryAcrossRescalesWithAndWithoutState() {
        Random random = new Random(Story.seed("parallelism"));
        Feed feed = new Feed(random, Shape.random(random), 60, 40);
        Project project = new Project(folder).table(feed.settings(), "flink: {parallelism.default: 1}");

        feed.send(1500);
        project.catchUp();
        feed.send(1500);
        project.table(feed.settings(), "flink: {parallelism.default: 4}");
        project.catchUp().ended(0, "Going on from the last checkpoint");
        feed.assertKept(project);

        project.deleteState();
        project.table(feed.settings(), "flink: {parallelism.default: 3}");
        feed.send(1500);
        project.catchUp().ended(0, "building state from the tables");
        feed.assertKept(project);
        project.annals("verify").succeeded();
    }

    @Test
    @Tag("slow")
    void untidyExtractsMixWithALiveStreamAndVerifyAgrees() {
        Random random = new Random(Story.seed("untidy"));
        Feed feed = new Feed(
                random,
                new Shape(
                        null,
                        false,
                        false,
                        random.nextBoolean(),
                        false,
                        null,
                        true,
                        random.nextBoolean() ? -1 : null,
                        List.of(),
                        false,
                        null),
                40,
                20);
        feed.story.untidy();
        Project project = new Project(folder)
                .table(feed.settings(), "flink: {parallelism.default: 2, execution.checkpointing.interval: 100 ms}");
        try (Project.Running job = project.start("run")) {
            for (int step = 0; step < 10; step++) {
                feed.send(15);
                job.await("the changes", () -> project.committed() == feed.sent());
                feed.assertKept(project);
                feed.apply(
                        step % 5 == 4
                                ? new Step.RetractLoad(1 + random.nextInt(feed.model.loads()))
                                : feed.story.extract(),
                        project);
            }
        }
        feed.assertKept(project);
        project.annals("verify").succeeded();
        project.annals("show", "--key", "id=1", "--why").succeeded();
    }

    @ParameterizedTest
    @Tag("slow")
    @ValueSource(strings = {"postgresql", "mysql"})
    void partitionsTransactionsAndRestoresMixAndVerifyAgrees(String connector) {
        Random random = new Random(Story.seed("captured from " + connector));
        Shape shape = new Shape(null, false, false, random.nextBoolean(), false, connector);
        Feed feed = new Feed(random, shape, 12, 10);
        feed.story.truncating(40).capturing(3);
        Project project = new Project(folder).table(feed.settings(), "flink: {parallelism.default: 2}");
        // An extract after all truncates settles the rows whose table is unknown.
        feed.apply(new Step.LoadExtract(11, feed.story.extract().rows()), project);
        feed.apply(feed.story.extract(), project);
        feed.apply(new Step.Send(feed.story.changes(300)), project);
        feed.apply(new Step.LoadChanges(feed.story.changes(100)), project);
        feed.apply(new Step.Send(feed.story.changes(100)), project);
        feed.assertKept(project);

        Shape restored = shape.restoredAt(List.of(3, 7));
        project.table("topic: " + feed.topic + ", " + restored.settings());
        project.annals("rebuild").succeeded();
        assertThat(project.history()).isEqualTo(feed.model.under(restored).history());
        project.annals("verify").succeeded();
    }

    @ParameterizedTest
    @Tag("slow")
    @ValueSource(strings = {"postgresql", "mariadb"})
    void snapshotsEndTheKeysThatTheyLackAndVerifyAgrees(String connector) {
        Random random = new Random(Story.seed("snapshots of " + connector));
        Shape partial = new Shape(null, false, false, random.nextBoolean(), false, connector);
        Shape complete = partial.withCompleteSnapshots();
        Feed feed = new Feed(random, partial, 30, 12);
        feed.story.truncating(80).capturing(1);
        Project project = new Project(folder).table(feed.settings(), "flink: {parallelism.default: 2}");
        feed.apply(feed.story.extract(), project);
        feed.apply(new Step.Send(feed.story.changes(100)), project);
        feed.apply(new Step.Send(feed.story.snapshot(15)), project);
        feed.apply(new Step.LoadChanges(feed.story.snapshot(15)), project);
        feed.assertKept(project);

        project.table("topic: " + feed.topic + ", " + complete.settings(), "flink: {parallelism.default: 2}");
        feed.apply(new Step.Send(feed.story.changes(40)), project);
        // A snapshot with a bad row ends no key.
        do {
            feed.apply(new Step.Send(feed.story.snapshot(15)), project);
        } while (feed.model.under(complete).history().equals(feed.model.history()));
        assertThat(project.history()).isEqualTo(feed.model.under(complete).history());
        project.annals("verify").succeeded();
    }

    @ParameterizedTest
    @Tag("slow")
    @MethodSource("shapes")
    void correctionsAndMigrationsMixWithRestoresAndVerifyAgrees(Shape shape) throws IOException {
        Random random = new Random(Story.seed("corrections " + shape));
        Feed feed = new Feed(random, shape, 12, 20);
        feed.story.truncating(60);
        String parallel = "parallelism.default: " + (2 + random.nextInt(2));
        Project project = new Project(folder.resolve("project")).table(feed.settings(), "flink: {" + parallel + "}");
        feed.apply(new Step.Send(feed.story.changes(150)), project);
        String savepoint = project.keepSavepoint(folder.resolve("savepoint"));
        feed.apply(shape.until() ? feed.story.versions() : feed.story.extract(), project);

        List<Supplier<Step>> steps =
                new ArrayList<>(Collections.nCopies(8, () -> feed.story.correction(feed.model, shape.alwaysHasB())));
        steps.add(() -> new Step.LoadChanges(feed.story.changes(40)));
        steps.add(() -> new Step.Send(feed.story.changes(40)));
        Collections.shuffle(steps, random);
        int migratedAt = random.nextInt(steps.size());
        for (int i = 0; i < steps.size(); i++) {
            if (i == migratedAt) {
                project.table(
                        feed.settings().replace("b: INT", "b: 'DECIMAL(12, 0)'"),
                        "flink: {" + parallel + ", " + savepoint + "}");
                project.annals("migrate", "--yes").ended(0, "converts b");
            }
            feed.apply(steps.get(i).get(), project);
            feed.assertKept(project);
        }
        feed.apply(new Step.Send(feed.story.changes(40)), project);
        feed.assertKept(project);
        project.annals("verify").succeeded();
    }

    /** A model that forgets nothing says what the tracked values are from the cut-off on. */
    @ParameterizedTest
    @Tag("slow")
    @MethodSource("shapes")
    void expiriesMixWithLateChangesCorrectionsAndRestoresAndVerifyAgrees(Shape shape) throws IOException {
        Random random = new Random(Story.seed("expiries " + shape));
        Feed feed = new Feed(random, shape, 25, 20);
        feed.story.truncating(150).orderly();
        Project project =
                new Project(folder.resolve("project")).table(feed.settings(), "flink: {parallelism.default: 2}");
        feed.apply(new Step.Send(feed.story.changes(200)), project);
        String savepoint = project.keepSavepoint(folder.resolve("savepoint"));
        for (int hour : List.of(2 + random.nextInt(6), 8 + random.nextInt(6))) {
            for (Step step : List.of(
                    shape.until() ? feed.story.versions() : feed.story.extract(),
                    feed.story.correction(feed.model, false),
                    new Step.LoadChanges(feed.story.changes(60)))) {
                if (feed.model.allows(step) && !feed.model.mayNeedExpiredValues(step)) {
                    feed.apply(step, project);
                }
            }
            List<String> before = project.history();
            feed.apply(new Step.Expire(hour), project);
            assertThat(project.history()).isEqualTo(feed.model.unexpired(before));
            assertThat(feed.model.unexpired(before).equals(before))
                    .as("whether nothing has expired")
                    .isEqualTo(shape.scd1());

            feed.apply(new Step.Send(feed.story.changes(100)), project);
            assertThat(feed.model.fromCutOff(project.history())).isEqualTo(feed.model.fromCutOff(feed.model.history()));
            project.table(feed.settings(), "flink: {parallelism.default: 3, " + savepoint + "}");
        }
        project.annals("verify").succeeded();
        project.annals("rebuild").ended(0, "already agrees");
    }

    static Stream<Shape> shapes() {
        return Stream.of(
                new Shape("absent", false, false, true, false, null),
                new Shape(null, true, true, false, false, null),
                new Shape(null, false, false, false, false, "postgresql"),
                new Shape(null, false, false, true, false, "mariadb"),
                new Shape("null-or-absent", false, false, true, true, null));
    }

    static Stream<Shape> filteredShapes() {
        return Stream.of(
                new Shape("absent", false, false, true, false, null).filtered(Shape.FILTERS.get(1)),
                new Shape(null, false, false, false, false, "postgresql").filtered(Shape.FILTERS.get(0)));
    }

    @ParameterizedTest
    @MethodSource({"shapes", "filteredShapes"})
    void runsLoadsAndRetractionsMixAndVerifyAgrees(Shape shape) {
        Random random = new Random(Story.seed(shape.toString()));
        Feed feed = new Feed(random, shape, 25, 20);
        feed.story.truncating(60);
        Project project = new Project(folder)
                .table(
                        feed.settings(),
                        "flink: {parallelism.default: 2, annals.max-in-process-rows: "
                                + (random.nextBoolean() ? 0 : 100_000) + "}");
        List<Supplier<Step>> steps = List.of(
                () -> new Step.Send(feed.story.changes(200)),
                shape.until() ? feed.story::versions : feed.story::extract,
                () -> feed.story.step(feed.model, 100),
                feed.story::versions,
                () -> new Step.RetractKey(
                        feed.model.facts().get(0).id(),
                        feed.model.facts().get(0).time()),
                () -> feed.story.step(feed.model, 100),
                () -> new Step.RetractLoad(1 + random.nextInt(feed.model.loads())),
                () -> new Step.Send(feed.story.changes(200)));
        Map<Instant, List<String>> known = new LinkedHashMap<>();

        for (Supplier<Step> step : steps) {
            feed.apply(step.get(), project);
            feed.assertKept(project);
            known.put(Instant.now().truncatedTo(ChronoUnit.MICROS), feed.model.history());
        }

        project.annals("verify").succeeded();
        try (Tables tables = project.tables()) {
            OtherEngine.expire(tables.history());
            OtherEngine.expire(tables.journal());
        }
        known.forEach((time, history) ->
                assertThat(project.history("--known-at", time.toString())).isEqualTo(history));
    }
}
