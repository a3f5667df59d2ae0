package io.annals.testing.rules;

import static io.annals.testing.rig.Subtasks.harness;
import static io.annals.testing.rig.Subtasks.keyCount;
import static io.annals.testing.rig.Subtasks.opened;
import static io.annals.testing.rig.Subtasks.spec;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.core.journal.Decoded;
import io.annals.job.stream.protocol.Notice;
import io.annals.job.stream.protocol.StreamItem;
import io.annals.job.stream.protocol.TableGroupSpec;
import io.annals.job.stream.protocol.TaskReport;
import io.annals.job.stream.read.EntryPacker;
import io.annals.job.stream.timeline.TimelineTask;
import io.annals.store.CatchUpPlan;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.commit.CommitPosition;
import io.annals.store.commit.Prepared;
import io.annals.store.commit.WriteResult;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import io.annals.testing.rig.Project;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.streaming.runtime.tasks.mailbox.TaskMailbox;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The operator on RocksDB, with restores at random points, against the naive model. */
class TimelineOperatorTest {
    private static final String TABLE = "shop.items";
    private static final long AMPLE = 1 << 26;

    @TempDir
    Path folder;

    @RepeatedTest(4)
    void aRestoreAtAnyPointChangesNothingAndNeitherDoesTheLossOfAllState() throws Exception {
        Random random = new Random(Story.seed("operator"));
        Shape shape = Shape.random(random);
        Model model = new Model(shape);
        MemoryTable decoder = new MemoryTable(shape);
        Story story = new Story(random, shape, 3, random.nextBoolean() ? 15 : 400);
        Project project = new Project(folder).table(shape.settings());
        OperatorSubtaskState saved = null;
        try (StoreWriter session = project.claim()) {
            StoreSnapshot tables = session.snapshot();
            TableGroupSpec spec = spec(project);
            EntryPacker packer = new EntryPacker(TABLE, OnBadRecord.FAIL, new UnregisteredMetricsGroup());
            packer.begin(0, tables);

            for (int start = 0; start < 4; start++) {
                saved = random.nextInt(4) == 0 ? null : saved;
                CatchUpPlan plan = saved == null ? new CatchUpPlan.Everything("") : new CatchUpPlan.Nothing();
                // A tiny buffer fills between checkpoints.
                try (var harness = harness(
                        spec,
                        new Notice.CatchUp(TABLE, 0, tables.epoch(), plan),
                        random.nextBoolean() ? 1 << 20 : 4000,
                        saved)) {
                    List<Fact> facts = story.changes(random.nextInt(200));
                    model.apply(new Step.Send(facts));
                    for (Decoded entry : decoder.decode(facts, 0)) {
                        harness.processElement(packer.pack(entry), 0);
                    }
                    harness.prepareSnapshotPreBarrier(start);
                    saved = harness.snapshot(start, 0);
                    List<Prepared> parts = harness.extractOutputValues().stream()
                            .flatMap(report -> report instanceof TaskReport.Written written
                                    ? Stream.of(written.part())
                                    : Stream.empty())
                            .toList();
                    WriteResult written =
                            parts.stream().map(Prepared::written).reduce(WriteResult.NOTHING, WriteResult::and);
                    assertThat(session.commit(
                                    session.snapshot().position().next("run", written, Set.of()), parts, null))
                            .isTrue();
                    // What follows the checkpoint is lost in the crash.
                    for (Decoded entry : decoder.decode(story.changes(20), 0)) {
                        harness.processElement(packer.pack(entry), 0);
                    }
                }
                assertThat(project.history()).as("%s", shape).isEqualTo(model.history());
            }
        }
    }

    @Test
    void aCatchUpThatHasWipedTheStateIsDoneAgainInFullThoughTheKeysWouldNowFit() throws Exception {
        Project project = new Project(folder).table("columns: {id: INT, v: INT}, key: [id], time: at");
        IntConsumer load = keys -> project.annals(
                        "load",
                        project.write(
                                "a.csv",
                                "id,v,at",
                                IntStream.range(0, keys)
                                        .mapToObj(id -> id + "," + keys + ",2024-01-01")
                                        .collect(joining("\n"))))
                .succeeded();
        TableGroupSpec spec = spec(project);
        load.accept(5000);
        CommitPosition position = project.look(tables -> tables.snapshot().position());
        OperatorSubtaskState saved;
        try (var harness = harness(
                spec,
                new Notice.CatchUp(TABLE, 0, position.journal().epoch(), new CatchUpPlan.Everything("")),
                AMPLE,
                null)) {
            saved = harness.snapshot(1, 0);
        }
        load.accept(1000);
        Notice.CatchUp since = new Notice.CatchUp(
                TABLE,
                0,
                project.look(tables -> tables.snapshot().epoch()),
                new CatchUpPlan.Since(position, false, List.of()));

        // There is room for 500 touched keys.
        try (var harness = opened(spec, since, 100_000, saved)) {
            while (keyCount(harness.getOperator().getKeyedStateBackend()) == 5000) {
                harness.getTaskMailbox().take(TaskMailbox.MIN_PRIORITY).run();
            }
            saved = harness.snapshot(2, 0);
        }

        try (var harness = harness(spec, since, AMPLE, saved)) {
            assertThat(harness.extractOutputValues())
                    .filteredOn(TaskReport.CaughtUp.class::isInstance)
                    .extracting("keys", "failure")
                    .containsExactly(tuple(5000L, null));
        }
    }

    @Test
    void aBufferThatIsHalfFullIsWrittenOnceItsInputStalls() throws Exception {
        Random random = new Random(Story.seed("stall"));
        Shape shape = Shape.random(random);
        Project project = new Project(folder).table(shape.settings());
        try (StoreWriter session = project.claim()) {
            EntryPacker packer = new EntryPacker(TABLE, OnBadRecord.FAIL, new UnregisteredMetricsGroup());
            packer.begin(0, session.snapshot());
            Notice.CatchUp notice =
                    new Notice.CatchUp(TABLE, 0, session.snapshot().epoch(), new CatchUpPlan.Nothing());
            Iterator<Decoded> entries = new MemoryTable(shape)
                    .decode(new Story(random, shape, 3, 400).changes(2000), 0)
                    .iterator();
            try (var stalling = harness(spec(project), notice, 20_000, null);
                    var flowing = harness(spec(project), notice, 20_000, null)) {
                int sent = 0;
                int writtenAfterStall = 0;
                while (keyCount(flowing.getOperator().getKeyedStateBackend()) == 0) {
                    StreamItem item = packer.pack(entries.next());
                    stalling.processElement(item, 0);
                    flowing.processElement(item, 0);
                    sent++;
                    stalling.setProcessingTime(4L * sent * TimelineTask.TICK_MILLIS);
                    flowing.setProcessingTime(sent * TimelineTask.TICK_MILLIS);
                    if (writtenAfterStall == 0
                            && keyCount(stalling.getOperator().getKeyedStateBackend()) > 0) {
                        writtenAfterStall = sent;
                    }
                }

                assertThat(writtenAfterStall).isBetween(sent * 3 / 10, sent * 7 / 10);
            }
        }
    }
}
