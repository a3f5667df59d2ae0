package io.annals.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.connectors.iceberg.LocalFileIO;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Feed;
import io.annals.testing.rig.HookedCatalog;
import io.annals.testing.rig.OtherEngine;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables that someone else has changed, or that a crash has left half written. */
class RepairIT {
    @TempDir
    Path folder;

    private final Feed feed = new Feed(new Random(Story.seed("repair")), Shape.PLAIN, 10, 30);
    private final String hook = UUID.randomUUID().toString();
    private Project project;

    @BeforeEach
    void fill() {
        project = new Project(folder)
                .table(feed.settings() + ", names: {version-id: vid}", HookedCatalog.yaml(folder, hook));
        feed.send(300);
        project.catchUp();
    }

    private void tamper(Consumer<List<Record>> edit) {
        try (Tables tables = project.tables()) {
            OtherEngine.tamper(tables.history(), edit);
        }
    }

    private static Record first(List<Record> rows, int id) {
        return rows.stream()
                .filter(row -> row.getField("id").equals(id))
                .findFirst()
                .orElseThrow();
    }

    @Test
    void verifyNamesEachDamagedKeyAndRebuildWritesOnlyTheDifference() {
        List<JsonNode> before = project.show();
        tamper(rows -> {
            first(rows, 1).setField("a", "altered");
            rows.remove(first(rows, 2));
            rows.add(first(rows, 3).copy());
            first(rows, 4).setField("is_current", !(Boolean) first(rows, 4).getField("is_current"));
            first(rows, 5).setField("vid", "forged");
        });

        assertThat(project.annals("verify").ended(1, "5 keys", "rebuild").out().lines())
                .containsExactlyInAnyOrder(
                        "shop.items id=1", "shop.items id=2", "shop.items id=3", "shop.items id=4", "shop.items id=5");
        project.annals("rebuild").ended(0, "1 version added, 0 given another end, 3 restated, 1 removed");

        assertThat(project.show()).isEqualTo(before);
        assertThat(project.<String>look(
                        tables -> tables.history().currentSnapshot().summary().get("added-records")))
                .isEqualTo("4");
        project.annals("verify").succeeded();
    }

    @Test
    void aRowThatCannotBeFoundStopsTheJobAndNamesRebuild() {
        tamper(List::clear);
        feed.send(300);

        project.annals("run", "--until-caught-up").ended(1, "lacks the row of id=", "annals rebuild");

        project.annals("rebuild").succeeded();
        project.catchUp();
        feed.assertKept(project);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRollbackIsNoticedByCheckAndRepairedByTheLoadThatItUndid(boolean compactedSince) {
        long first = project.look(tables -> tables.history().currentSnapshot().snapshotId());
        feed.apply(new Step.LoadChanges(feed.story.changes(300)), project);
        try (Tables tables = project.tables()) {
            tables.history().manageSnapshots().rollbackTo(first).commit();
            assertThat(!compactedSince || OtherEngine.compact(tables.history())).isTrue();
        }
        project.annals("check").ended(1, "rolled back", "annals rebuild");
        project.annals("load", "changes.jsonl").ended(0, "was behind its journal", "skipped");
        feed.assertKept(project);
        project.annals("check").succeeded();
    }

    @Test
    void aRollbackStopsARunningJobAndTheNextStartRepairsIt() {
        long first = project.look(tables -> tables.history().currentSnapshot().snapshotId());
        project.write(Project.FILE, readPipeline(), "flink: {execution.checkpointing.interval: 100 ms}");
        try (Project.Running job = project.start("run");
                Tables tables = project.tables()) {
            feed.send(300);
            job.await("the commit", () -> project.committed() == feed.sent());
            tables.refresh();
            tables.history().manageSnapshots().rollbackTo(first).commit();
            feed.send(List.of(new Fact(Fact.Kind.CHANGE, 99, 1, null, null, Map.of())));
            job.outcome().join().ended(1, "rolled back", "annals rebuild");
        }
        project.catchUp();
        feed.assertKept(project);
    }

    private String readPipeline() {
        return Assertions.contentOf(folder.resolve(Project.FILE).toFile());
    }

    @Test
    void aPendingFileThatHasBeenDeletedIsNotCommittedAndItsRecordsAreReadAgain() {
        feed.send(300);
        HookedCatalog.hook(hook, attempt -> {
            if (attempt.content()) {
                HookedCatalog.unhook(hook);
                attempt.metadata()
                        .currentSnapshot()
                        .addedDataFiles(new LocalFileIO())
                        .forEach(file -> new LocalFileIO().deleteFile(file.location()));
                throw new HookedCatalog.Crash();
            }
            attempt.commit().run();
        });
        project.catchUp().ended(0, "building state from the tables");
        feed.assertKept(project);
    }

    @Test
    void aDamagedPageOfTheJournalIsNotRead() throws IOException {
        project.table(feed.settings()
                + ", names: {version-id: vid}, properties: {write.parquet.compression-codec: uncompressed}");
        project.annals("load", project.write("a.jsonl", "{\"id\": 77, \"a\": \"precious\", \"at\": \"2024-01-01\"}"))
                .succeeded();
        for (FileScanTask task : project.<List<FileScanTask>>look(tables -> OtherEngine.tasks(tables.journal()))) {
            Path file = Path.of(task.file().location());
            Files.writeString(file, Files.readString(file, ISO_8859_1).replace("precious", "previous"), ISO_8859_1);
        }
        project.annals("rebuild").ended(1, "checksum");
        assertThat(project.brief("--key", "id=77")).singleElement().asString().contains("precious");
    }

    @Test
    void whatAJournalLostToARollbackIsReadAgainAndNothingElseEvenAfterACompaction() {
        Fact retracted = feed.model.facts().get(0);
        feed.apply(new Step.RetractKey(retracted.id(), retracted.time()), project);
        long first = project.look(tables -> tables.journal().currentSnapshot().snapshotId());
        feed.send(300);
        project.catchUp();
        try (Tables tables = project.tables()) {
            tables.journal().manageSnapshots().rollbackTo(first).commit();
            assertThat(OtherEngine.compact(tables.journal())).isTrue();
        }

        project.annals("rebuild").succeeded();
        project.catchUp();

        feed.assertKept(project);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aLoadThatIsCutShortHappensWhollyOrNotAtAllAndIsFinishedByRunningItAgain(boolean atJournal) {
        Step.LoadExtract extract = feed.story.extract();
        String[] load = {
            project.write("extract.jsonl", String.join("\n", Step.lines(extract.rows(), 0))),
            "--allow-shrink",
            "--extract",
            Fact.instant(extract.time()).toString()
        };
        HookedCatalog.hook(hook, attempt -> {
            if (attempt.content() && attempt.journal() == atJournal) {
                throw new HookedCatalog.Crash();
            }
            attempt.commit().run();
        });
        assertThatThrownBy(() -> project.annals("load", load)).isInstanceOf(HookedCatalog.Crash.class);
        HookedCatalog.unhook(hook);
        assertThat(project.show("--loads")).hasSize(atJournal ? 0 : 1);
        assertThat(project.history()).isEqualTo(feed.model.history());

        project.annals("load", load).succeeded();

        feed.model.apply(extract);
        feed.assertKept(project);
        assertThat(project.show("--loads")).hasSize(1);
    }

    @Test
    void aCompactionDuringALoadIsWorkedAround() {
        HookedCatalog.hook(hook, attempt -> {
            attempt.commit().run();
            if (attempt.content()) {
                HookedCatalog.unhook(hook);
                assertThat(project.<Boolean>look(tables -> OtherEngine.compact(tables.history())))
                        .isTrue();
            }
        });

        feed.apply(new Step.LoadChanges(feed.story.changes(200)), project);

        feed.assertKept(project);
    }

    @Test
    void aDroppedHistoryIsMadeAgainButAMissingJournalIsRefused() {
        Catalog catalog = project.pipeline().catalog().open();
        catalog.dropTable(TableIdentifier.parse("shop.items"));
        project.annals("show").ended(1, "annals rebuild");
        project.annals("rebuild").succeeded();
        feed.assertKept(project);

        catalog.dropTable(TableIdentifier.parse("shop.items_journal"));

        project.annals("run", "--until-caught-up").ended(1, "lost its journal");
        assertThat(OtherEngine.read(catalog.loadTable(TableIdentifier.parse("shop.items"))))
                .hasSameSizeAs(feed.model.history());
    }

    @Test
    void aTableThatAnnalsDidNotCreateIsLeftAlone() {
        Catalog catalog = project.pipeline().catalog().open();
        Table theirs = catalog.createTable(
                TableIdentifier.parse("shop.theirs"),
                new Schema(NestedField.required(1, "id", Types.IntegerType.get())));
        project.write(
                Project.FILE,
                "kafka: {bootstrap.servers: '" + Rig.kafka().address() + "'}",
                "tables: {shop.theirs: {" + feed.settings() + "}}");

        project.annals("run", "--until-caught-up").ended(1, "not a history that Annals created");

        theirs.refresh();
        assertThat(theirs.currentSnapshot()).isNull();
    }
}
