package io.annals.testing;

import static io.annals.testing.rig.Subtasks.awaitCatchUp;
import static io.annals.testing.rig.Subtasks.harness;
import static io.annals.testing.rig.Subtasks.keyCount;
import static io.annals.testing.rig.Subtasks.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Origin;
import io.annals.core.problem.StartOverException;
import io.annals.core.row.RowBuilder;
import io.annals.job.stream.protocol.Notice;
import io.annals.job.stream.protocol.StreamItem;
import io.annals.job.stream.protocol.TableGroupSpec;
import io.annals.job.stream.protocol.TaskReport;
import io.annals.job.stream.read.EntryPacker;
import io.annals.store.CatchUpPlan;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.catalog.TableFailure;
import io.annals.store.commit.Prepared;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Subtasks.Told;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import org.apache.commons.io.FileUtils;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a timeline subtask leaves, in its state and in the store, when it cannot go on with a table. */
class FailedRoundTest {
    private static final String TABLE = "shop.items";

    @TempDir
    Path folder;

    @Test
    void aRoundThatFailsIsReportedInPlaceOfItsFilesAndLeavesNothingInTheState() throws Exception {
        Project project = new Project(folder).table("columns: {id: INT, v: INT}, key: [id], time: at");
        try (StoreWriter session = project.claim()) {
            StoreSnapshot tables = session.snapshot();
            Notice.CatchUp notice = new Notice.CatchUp(TABLE, 0, tables.epoch(), new CatchUpPlan.Everything(""));
            TableGroupSpec listed = spec(project);
            project.write(
                    Project.FILE,
                    "kafka: {bootstrap.servers: '127.0.0.1:1'}",
                    "tables: {shop.*: {topic: shop.*, columns: {id: INT, v: INT}, key: [id], time: at}}");
            IntFunction<StreamItem> change = changes(tables);

            try (var harness = harness(spec(project), notice)) {
                Told operator = (Told) harness.getOperator();
                operator.changesBeforeFailure = 2;
                harness.getOutput().clear();
                for (int id = 1; id <= 4; id++) {
                    harness.processElement(change.apply(id), 0);
                }
                harness.prepareSnapshotPreBarrier(1);
                harness.processElement(change.apply(5), 0);
                harness.prepareSnapshotPreBarrier(2);
                assertThat(harness.extractOutputValues())
                        .containsExactly(new TaskReport.RoundFailed(TABLE, new TableFailure("No rule fits.", true)));
                assertThat(dataFiles()).isEmpty();

                operator.listener.accept(notice);
                awaitCatchUp(harness);
                harness.processElement(change.apply(6), 0);
                harness.prepareSnapshotPreBarrier(3);
                assertThat(keyCount(operator.getKeyedStateBackend())).isOne();
            }

            try (var harness = harness(listed, notice)) {
                ((Told) harness.getOperator()).changesBeforeFailure = 0;
                harness.processElement(change.apply(1), 0);
                assertThatThrownBy(() -> harness.prepareSnapshotPreBarrier(1))
                        .isInstanceOf(SuppressRestartsException.class)
                        .hasRootCauseMessage("No rule fits.");
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"true, false", "false, false", "false, true"})
    void aSubtaskThatWakesAfterAnErasureLeavesNoFileWithTheKey(boolean noticesFreeze, boolean sink) throws Exception {
        Project project = new Project(folder).table("columns: {id: INT, v: INT}, key: [id], time: at");
        try (StoreWriter session = project.claim()) {
            StoreSnapshot tables = session.snapshot();
            var harness = harness(
                    spec(project, sink ? HeartbeatRecord.Role.SINK : HeartbeatRecord.Role.JOB),
                    new Notice.CatchUp(TABLE, 0, tables.epoch(), new CatchUpPlan.Nothing()));
            IntFunction<StreamItem> change = changes(tables);

            // This checkpoint lands, but the subtask does not hear of that.
            harness.processElement(change.apply(1), 0);
            harness.prepareSnapshotPreBarrier(1);
            Prepared part = ((TaskReport.Written) harness.extractOutputValues().get(1)).part();
            session.commit(
                    tables.position().next("run", part.written(), Set.of()),
                    List.of(Prepared.of(part.written())),
                    null);

            harness.processElement(change.apply(2), 0);
            project.annals("erase", "--key", "id=2", "--yes").succeeded();
            List<File> afterErasure = dataFiles();

            if (noticesFreeze) {
                ((Told) harness.getOperator()).frozenMillis = HeartbeatRecord.SILENCE.toMillis();
                assertThatThrownBy(() -> harness.prepareSnapshotPreBarrier(2)).isInstanceOf(StartOverException.class);
                assertThat(dataFiles()).isEqualTo(afterErasure);
            } else {
                harness.prepareSnapshotPreBarrier(2);
                harness.processElement(change.apply(3), 0);
                harness.prepareSnapshotPreBarrier(3);
            }
            harness.getOperator().close();
            harness.getEnvironment().close();

            // A sink has no other copy of the third key's entry.
            assertThat(dataFiles()).containsAll(afterErasure).hasSize(afterErasure.size() + (sink ? 1 : 0));
            assertThat(project.show()).hasSize(1);
        }
    }

    private List<File> dataFiles() {
        return FileUtils.listFiles(folder.toFile(), new String[] {"parquet"}, true).stream()
                .sorted()
                .toList();
    }

    /** Gives a change for each key. */
    private static IntFunction<StreamItem> changes(StoreSnapshot tables) {
        EntryPacker packer = new EntryPacker(TABLE, OnBadRecord.FAIL, new UnregisteredMetricsGroup());
        packer.begin(0, tables);
        return id -> {
            RowBuilder row = new RowBuilder();
            row.add(id);
            row.add(1);
            return packer.pack(ChangeEntry.of(
                    ChangeEntry.Kind.CHANGE, new Origin(tables.epoch(), 0, "t", 0, id, 0), 0, row.build()));
        };
    }
}
