package io.annals.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.connectors.StartOverException;
import io.annals.connectors.TableFailure;
import io.annals.connectors.UserException;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.commit.JobIdentity;
import io.annals.connectors.iceberg.commit.Prepared;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.commit.TakeoverPolicy;
import io.annals.connectors.iceberg.commit.WriterSession;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.kafka.KafkaSettings;
import io.annals.connectors.kafka.Topics;
import io.annals.core.AnnalsException;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.Key;
import io.annals.core.row.RowBuilder;
import io.annals.core.timeline.Timeline;
import io.annals.job.operator.KeySerializer;
import io.annals.job.operator.TableKey;
import io.annals.job.operator.TableKeySerializer;
import io.annals.job.stream.EntryPacker;
import io.annals.job.stream.EntrySpec;
import io.annals.job.stream.Notice;
import io.annals.job.stream.StreamItem;
import io.annals.job.stream.TaskReport;
import io.annals.job.stream.TimelineOperator;
import io.annals.job.stream.state.CatchUpPlan;
import io.annals.testing.rig.Project;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackend;
import org.apache.flink.streaming.runtime.tasks.mailbox.TaskMailbox;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;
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
        try (WriterSession session = project.claim()) {
            HistoryTables tables = session.tables();
            Notice.CatchUp notice = new Notice.CatchUp(TABLE, 0, tables.epoch(), new CatchUpPlan.Everything(""));
            EntrySpec listed = spec(project);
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
                        .isInstanceOf(UserException.class)
                        .hasMessage("No rule fits.");
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"true, false", "false, false", "false, true"})
    void aSubtaskThatWakesAfterAnErasureLeavesNoFileWithTheKey(boolean noticesFreeze, boolean sink) throws Exception {
        Project project = new Project(folder).table("columns: {id: INT, v: INT}, key: [id], time: at");
        try (WriterSession session = project.claim();
                TableCommit commits = new TableCommit(session.tables(), session.fence())) {
            HistoryTables tables = session.tables();
            EntrySpec ofSink = spec(project);
            Topics topics = sink ? null : new Topics(new KafkaSettings(Map.of()), Map.of(), Map.of(), Map.of());
            var harness = harness(
                    new EntrySpec(ofSink.entry(), ofSink.job(), Map.of(), topics, ofSink.atEnd()),
                    new Notice.CatchUp(TABLE, 0, tables.epoch(), new CatchUpPlan.Nothing()));
            IntFunction<StreamItem> change = changes(tables);

            // This checkpoint lands, but the subtask does not hear of that.
            harness.processElement(change.apply(1), 0);
            harness.prepareSnapshotPreBarrier(1);
            Prepared part = ((TaskReport.Written) harness.extractOutputValues().get(1)).part();
            commits.commit(CommitPosition.of(tables).next("run", part.written()));

            harness.processElement(change.apply(2), 0);
            project.annals("erase", "--key", "id=2", "--yes").succeeded();
            List<File> afterErasure = dataFiles();

            if (noticesFreeze) {
                harness.setProcessingTime(Beat.SILENCE.toMillis());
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
    private static IntFunction<StreamItem> changes(HistoryTables tables) {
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

    private static EntrySpec spec(Project project) {
        return EntrySpec.ofSink(
                project.pipeline().entries().get(0),
                JobIdentity.plan("job", Beat.Role.SINK, null, TakeoverPolicy.RESPECT));
    }

    /** An operator that has caught up as the notice says. */
    private static KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> harness(
            EntrySpec spec, Notice.CatchUp notice) throws Exception {
        var harness = opened(spec, notice);
        awaitCatchUp(harness);
        return harness;
    }

    private static void awaitCatchUp(KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> harness)
            throws Exception {
        while (harness.extractOutputValues().stream().noneMatch(TaskReport.CaughtUp.class::isInstance)) {
            harness.getTaskMailbox().take(TaskMailbox.MIN_PRIORITY).run();
        }
    }

    private static KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport> opened(
            EntrySpec spec, Notice.CatchUp notice) throws Exception {
        var harness = new KeyedOneInputStreamOperatorTestHarness<TableKey, StreamItem, TaskReport>(
                new Told(spec, notice),
                item -> TableKey.of(item.key()),
                spec.entry().isPattern() ? TableKeySerializer.TYPE : KeySerializer.TYPE,
                KeyGroups.COUNT,
                1,
                0);
        harness.setStateBackend(new EmbeddedRocksDBStateBackend());
        harness.setup(TaskReport.TYPE.createSerializer(null));
        harness.open();
        return harness;
    }

    private static long keyCount(KeyedStateBackend<TableKey> backend) {
        try (Stream<TableKey> keys = backend.getKeys("head", VoidNamespace.INSTANCE)) {
            return keys.count();
        }
    }

    private static final class Told extends TimelineOperator {
        private final Notice.CatchUp notice;
        private Consumer<Notice> listener;
        private int changesBeforeFailure = -1;

        Told(EntrySpec spec, Notice.CatchUp notice) {
            super(spec);
            this.notice = notice;
        }

        @Override
        protected void listen(Consumer<Notice> out) {
            listener = out;
            out.accept(notice);
        }

        @Override
        protected void beforeChange(Key key, ChangeEntry change, Timeline timeline) {
            if (changesBeforeFailure-- == 0) {
                throw new AnnalsException("No rule fits.");
            }
        }
    }
}
