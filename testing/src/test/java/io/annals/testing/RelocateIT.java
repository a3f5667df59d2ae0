package io.annals.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Tables;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.StreamSupport;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.io.FileUtils;
import org.apache.iceberg.data.IcebergGenerics;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A project that is copied or moved. */
class RelocateIT {
    @TempDir
    Path folder;

    private Feed feed;

    private Project original(String settings) {
        feed = new Feed(new Random(Story.seed("relocate")), Shape.PLAIN, 20, 50);
        Project project = new Project(folder.resolve("original")).table(feed.settings() + ", " + settings);
        for (int round = 0; round < 2; round++) {
            feed.apply(new Step.Send(feed.story.changes(100)), project);
        }
        return project;
    }

    private Map<String, String> hashes(String project) throws IOException {
        Map<String, String> hashes = new TreeMap<>();
        for (File file : FileUtils.listFiles(folder.resolve(project).toFile(), null, true)) {
            hashes.put(file.getPath(), DigestUtils.sha256Hex(Files.readAllBytes(file.toPath())));
        }
        return hashes;
    }

    private Project copy() throws IOException {
        FileUtils.copyDirectory(
                folder.resolve("original").toFile(), folder.resolve("the copy").toFile());
        return new Project(folder.resolve("the copy"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"partition-by: [is_current]", "properties: {format-version: 3}"})
    void aCopyNeverTouchesTheOriginalAndWorksOnceRelocated(String settings) throws IOException {
        Project original = original(settings);
        List<String> snapshots = original.look(RelocateIT::snapshots);
        Project copy = copy();
        Map<String, String> before = hashes("original");

        copy.annals("erase", "--key", "id=1", "--yes").ended(1, "outside of that folder", "annals relocate");
        copy.annals("run", "--until-caught-up").ended(1, "annals relocate");
        copy.annals("sql", "SELECT * FROM shop.items").ended(1, "annals relocate");
        copy.annals("relocate").ended(0, "shop.items is now in", "shop.items_journal is now in");
        copy.annals("relocate").ended(0, "No table");
        assertThat(copy.look(RelocateIT::snapshots)).isEqualTo(snapshots);

        feed.apply(new Step.Send(feed.story.changes(100)), copy);
        feed.assertKept(copy);
        copy.annals("erase", "--key", "id=1", "--yes").succeeded();
        assertThat(hashes("original")).isEqualTo(before);
    }

    /** Each snapshot's id and number of rows, as Iceberg's own reader finds them. */
    private static List<String> snapshots(Tables tables) {
        return StreamSupport.stream(tables.history().snapshots().spliterator(), false)
                .map(snapshot -> snapshot.snapshotId() + " "
                        + StreamSupport.stream(
                                        IcebergGenerics.read(tables.history())
                                                .useSnapshot(snapshot.snapshotId())
                                                .build()
                                                .spliterator(),
                                        false)
                                .count())
                .toList();
    }

    @Test
    void aMovedProjectGoesOnThoughItsRelocationWasInterrupted() throws IOException {
        original("");
        Project moved = new Project(Files.move(folder.resolve("original"), folder.resolve("moved")));
        moved.annals("show").ended(1, "annals relocate");
        moved.write("warehouse/.relocating/files/shop/items/metadata/half-written.avro", "torn");
        sql(moved, "CREATE TRIGGER crash BEFORE UPDATE ON iceberg_tables BEGIN SELECT RAISE(ABORT, 'Injected'); END");
        moved.annals("relocate").ended(1, "Injected", "again");
        sql(moved, "DROP TRIGGER crash");

        moved.annals("relocate").ended(0, "shop.items is now in");
        feed.apply(new Step.Send(feed.story.changes(100)), moved);
        feed.assertKept(moved);
        assertThat(hashes("moved").keySet())
                .noneMatch(name -> name.contains("half-written") || name.contains(".relocating"));
    }

    private static void sql(Project project, String statement) {
        try (var catalog = DriverManager.getConnection(
                        "jdbc:sqlite:" + project.folder().resolve("warehouse/catalog.db"));
                var command = catalog.createStatement()) {
            command.execute(statement);
        } catch (SQLException e) {
            throw new AssertionError(e);
        }
    }

    @Test
    void aLinkNeedsNoRelocationAndACopyThatIsNotWholeIsRefused() throws IOException {
        Project original = original("");
        feed.assertKept(new Project(Files.createSymbolicLink(folder.resolve("link"), original.folder())));

        Project copy = copy();
        FileUtils.cleanDirectory(
                copy.folder().resolve("warehouse/shop/items_journal/data").toFile());
        copy.annals("relocate").ended(1, "is missing", "Nothing was changed");
        copy.annals("show").ended(1, "annals relocate");
    }
}
