package io.annals.testing.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Tables;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A history as a changelog, read from Java. */
class FeedIT {
    private static final int HOURS = 20;
    private static final String TABLE = "columns: {id: INT, a: STRING}, key: [id], time: at, open-end: null";

    @TempDir
    Path folder;

    private final Applied versions = new Applied(false);

    private enum Event {
        CHANGES,
        EXTRACT,
        CORRECTION,
        ERASURE,
        EXPIRY,
        COMPACTION,
        OTHER_ENGINE,
        KILL,
        RESCALE
    }

    @ParameterizedTest
    @Tag("slow")
    @ValueSource(strings = {"rocksdb", "hashmap"})
    void theAppliedFeedIsTheHistoryAtEveryCommit(String backend) throws Exception {
        Random random = new Random(Story.seed("feed on " + backend));
        Feed feed = new Feed(
                random, new Shape(null, random.nextBoolean(), false, random.nextBoolean(), false, null), 25, HOURS);
        feed.story.orderly();
        String properties = ", properties: {format-version: " + (2 + random.nextInt(2)) + "}";
        Project project = new Project(folder).table(feed.settings() + properties, "flink: {parallelism.default: 2}");
        feed.apply(new Step.Send(feed.story.changes(150)), project);
        Applied instants = new Applied(true);
        List<Event> events = new ArrayList<>(List.of(Event.values()));
        events.addAll(List.of(Event.CHANGES, Event.CORRECTION, Event.CORRECTION, Event.KILL, Event.RESCALE));
        Collections.shuffle(events, random);
        try (Reader reader = new Reader(project, (annals, flink) -> {
            versions.from(annals.read(flink));
            StreamTableEnvironment sql = StreamTableEnvironment.create(flink);
            instants.from(sql.toChangelogStream(sql.from(annals.temporal())));
        })) {
            reader.settings.put("state.backend.type", backend);
            reader.start(2);
            awaitHistory(reader, project, instants);
            for (Event event : events) {
                List<String> before = project.history();
                switch (event) {
                    case CHANGES -> feed.apply(new Step.Send(feed.story.changes(40)), project);
                    case EXTRACT ->
                        applyIfAllowed(
                                feed, feed.shape.until() ? feed.story.versions() : feed.story.extract(), project);
                    case CORRECTION -> applyIfAllowed(feed, feed.story.correction(feed.model, true), project);
                    case ERASURE ->
                        feed.apply(new Step.Erase(Integer.parseInt(before.get(0).split(" ", -1)[0])), project);
                    case EXPIRY -> feed.apply(new Step.Expire(3 + random.nextInt(5)), project);
                    case COMPACTION -> project.annals("maintain").succeeded();
                    case OTHER_ENGINE -> project.look(tables -> OtherEngine.compact(tables.history()));
                    case KILL -> {
                        long kills = versions.kills.get();
                        versions.killAfter.set(random.nextInt(10));
                        while (versions.kills.get() == kills) {
                            feed.apply(new Step.LoadChanges(feed.story.changes(40)), project);
                            awaitHistory(reader, project, instants);
                        }
                    }
                    case RESCALE -> {
                        reader.stop();
                        feed.apply(new Step.LoadChanges(feed.story.changes(20)), project);
                        applyIfAllowed(feed, feed.story.correction(feed.model, true), project);
                        reader.start(1 + random.nextInt(3));
                    }
                }
                awaitHistory(reader, project, instants);
            }
            feed.apply(new Step.LoadChanges(feed.story.changes(40)), project);
            awaitHistory(reader, project, instants);
        }
    }

    @Test
    void aReaderThatWasStoppedSendsEachCommitThatItHasMissedButNoCompaction() throws Exception {
        Project project = new Project(folder).table(TABLE);
        load(project, "1,gold,2024-01-01");
        try (Reader reader = reader(project).start(2)) {
            reader.await("the table", () -> versions.history().size() == 1);
            reader.stop();
            load(project, "1,silver,2024-02-01");
            assertThat(project.<Boolean>look(tables -> OtherEngine.compact(tables.history())))
                    .isTrue();
            project.annals("retract", "--load", "2").succeeded();
            project.annals("maintain").succeeded();
            load(project, "2,gold,2024-01-01");
            reader.start(1)
                    .await(
                            "the last load",
                            () -> versions.history().size() == 2 && versions.received.get() == 1 + 2 + 2 + 1);
            assertThat(versions.history()).isEqualTo(project.history());
        }
    }

    @Test
    void whereSnapshotsHaveGoneOnlyTheDifferenceIsSentEvenUnderANewName() throws Exception {
        Project project = new Project(folder).table(TABLE);
        load(project, "1,gold,2024-01-01", "1,silver,2024-02-01", "2,gold,2024-01-01", "3,gold,2024-01-01");
        try (Reader reader = reader(project).start(2)) {
            reader.await("the table", () -> versions.history().size() == 4);
            reader.stop();
            project.annals("erase", "--key", "id=2", "--yes").succeeded();
            project.annals("expire", "--before", "2024-03-01", "--yes").succeeded();
            reader.start(1).await("the deletes", () -> versions.history().size() == 2);
            reader.save();

            project.write(Project.FILE, "tables: {shop.goods: {was: shop.items, " + TABLE + "}}");
            project.annals("migrate", "--yes").succeeded();
            assertThat(reader.failure()).contains("renamed", "'uid' = 'annals/shop.items/feed'");
            load(project, "4,gold,2024-04-01");
            reader.options.put("uid", "annals/shop.items/feed");
            reader.start(1).await("the new key", () -> versions.history().equals(project.history()));
            reader.stop();
            assertThat(versions.received.get()).isEqualTo(4 + 2 + 1);
        }
    }

    @Test
    void aSavepointInTheMiddleOfACommitLosesAndRepeatsNothingAtAnotherParallelism() throws Exception {
        int keys = 10_000;
        Project project = new Project(folder).table(TABLE);
        load(
                project,
                IntStream.range(0, keys).mapToObj(id -> id + ",gold,2024-01-01").toArray(String[]::new));
        try (Reader reader = reader(project)) {
            reader.settings.put("execution.checkpointing.interval", "1 h");
            versions.slow = true;
            reader.start(1).await("the first rows", () -> versions.received.get() > 0);
            reader.stop();
            assertThat(versions.history()).hasSizeLessThan(keys);
            versions.slow = false;
            reader.start(1).await("the table", () -> versions.received.get() == keys);
            versions.slow = true;
            load(
                    project,
                    IntStream.range(0, keys)
                            .mapToObj(id -> id + ",silver,2024-02-01")
                            .toArray(String[]::new));
            reader.await("the first rows of the commit", () -> versions.received.get() > keys);
            reader.stop();
            assertThat(versions.history()).hasSizeLessThan(2 * keys);
            versions.slow = false;
            reader.start(3).await("the commit", () -> versions.received.get() >= 3L * keys);
            assertThat(versions.history()).isEqualTo(project.history());
        }
    }

    @Test
    void aTableThatKeepsNoVersionsIsKeyedByItsKeyAlone() throws Exception {
        Project project = new Project(folder).table("columns: {id: INT, a: STRING}, key: [id], time: at, scd: 1");
        load(project, "1,gold,2024-01-01", "2,gold,2024-01-01");
        try (Reader reader = reader(project).start(1)) {
            reader.await("the table", () -> versions.history().size() == 2);
            load(project, "1,silver,2024-02-01");
            project.annals("erase", "--key", "id=2", "--yes").succeeded();
            reader.await("the change and the erasure", () -> versions.history().equals(List.of("1 silver")));
        }
    }

    @Test
    void eachEditThatAReaderCannotFollowStopsItWithAWayOut() throws Exception {
        Project project = new Project(folder).table(TABLE);
        load(project, "1,7,2024-01-01");
        load(project, "1,8,2024-02-01");
        try (Reader reader = reader(project).start(1)) {
            reader.await("the table", () -> versions.history().size() == 2);
            reader.save();
            try (Tables tables = project.tables()) {
                tables.history()
                        .manageSnapshots()
                        .rollbackTo(tables.history().history().get(0).snapshotId())
                        .commit();
            }
            assertThat(reader.failure()).contains("rolled back", "annals rebuild");
            project.annals("rebuild").succeeded();
            load(project, "2,09,2024-01-01");
            reader.start(1).await("the rebuilt table", () -> versions.history().equals(project.history()));

            reader.save();
            project.table(TABLE.replace("a: STRING", "a: INT"))
                    .annals("migrate", "--yes")
                    .succeeded();
            assertThat(reader.failure()).contains("a is stored as INT, not as STRING", "last checkpoint or savepoint");
            reader.start(1)
                    .await(
                            "the converted values",
                            () -> versions.history().toString().contains("2 9 "));

            reader.save();
            project.table(TABLE.replace("a: STRING", "a: INT").replace("id: INT", "id: STRING"))
                    .annals("migrate", "--yes")
                    .succeeded();
            assertThat(reader.failure()).contains("changed the key", "without a savepoint");
            assertThat(reader.start(1).failure()).contains("changed the key");

            project.annals("drop", "--table", "shop.items", "--yes").succeeded();
            load(project.table(TABLE), "3,7,2024-01-01");
            assertThat(reader.start(1).failure()).contains("dropped", "without a savepoint");
            reader.forgetState();
            reader.start(1).await("the new table", () -> versions.history().equals(project.history()));
            project.annals("drop", "--table", "shop.items", "--yes").succeeded();
            assertThat(reader.failure()).contains("dropped");
        }
    }

    private Reader reader(Project project) {
        return new Reader(project, (annals, flink) -> versions.from(annals.read(flink)));
    }

    private static void load(Project project, String... rows) {
        project.annals("load", project.write("rows.csv", "id,a,at", String.join("\n", rows)))
                .succeeded();
    }

    private static void applyIfAllowed(Feed feed, Step step, Project project) {
        if (feed.model.allows(step)) {
            // After an expiry, Annals refuses some corrections that the model would allow.
            if (project.call(feed.command(step, project)).status() == 0) {
                feed.model.apply(step);
            }
        }
    }

    private void awaitHistory(Reader reader, Project project, Applied instants) {
        List<String> history = project.history();
        reader.await("the feed to give " + history, () -> versions.history().equals(history));
        reader.await(
                "the instants to give " + history,
                () -> instants.latest().equals(at(history, Fact.instant(1000)))
                        && IntStream.rangeClosed(-1, 2 * HOURS)
                                .mapToObj(Fact::instant)
                                .allMatch(time -> instants.at(time).equals(at(history, time))
                                        && instants.at(time.minusMillis(1)).equals(at(history, time.minusMillis(1)))));
    }

    /** The values of those of the model's rows that hold at a time. */
    static List<String> at(List<String> history, Instant time) {
        return history.stream()
                .map(row -> List.of(row.split(" ", -1)))
                .filter(row -> !Instant.parse(row.get(4)).isAfter(time)
                        && (row.get(5).equals("null")
                                || Instant.parse(row.get(5)).isAfter(time)))
                .map(row -> String.join(" ", row.subList(0, 4)))
                .sorted()
                .toList();
    }
}
