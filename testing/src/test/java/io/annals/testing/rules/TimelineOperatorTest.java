package io.annals.testing.rules;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.journal.JournalEntry;
import io.annals.core.row.Key;
import io.annals.core.row.TableSchema;
import io.annals.job.operator.KeySerializer;
import io.annals.job.stream.KeyedChange;
import io.annals.job.stream.TimelineOperator;
import io.annals.job.stream.Upsert;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Model;
import io.annals.testing.model.Shape;
import io.annals.testing.model.Step;
import io.annals.testing.model.Story;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackend;
import org.apache.flink.streaming.util.KeyedOneInputStreamOperatorTestHarness;
import org.junit.jupiter.api.Test;

/** The operator on RocksDB, with restores at random points, against the naive model. */
class TimelineOperatorTest {
    @Test
    void aRestoreAtAnyPointChangesNothing() throws Exception {
        Random random = new Random(Story.seed("operator"));
        for (int round = 0; round < 25; round++) {
            Shape shape = Shape.random(random);
            Model model = new Model(shape);
            MemoryTable table = new MemoryTable(shape);
            Story story = new Story(random, shape, 3, random.nextBoolean() ? 15 : 400);
            OperatorSubtaskState saved = null;
            for (int start = 0; start < 4; start++) {
                // A tiny share of the heap makes the buffer fill between checkpoints.
                double share = random.nextBoolean() ? 0.1 : 1e-6;
                try (var harness = harness(table.tableSchema, share, saved)) {
                    List<Fact> facts = story.changes(random.nextInt(200));
                    model.apply(new Step.Send(facts));
                    for (JournalEntry entry : table.decode(facts, 0)) {
                        harness.processElement(KeyedChange.of(entry, table.tableSchema), 0);
                    }
                    harness.prepareSnapshotPreBarrier(start);
                    saved = harness.snapshot(start, 0);
                    addUp(harness.extractOutputValues(), table);
                    // What follows the checkpoint is lost in the crash.
                    for (JournalEntry entry : table.decode(story.changes(20), 0)) {
                        harness.processElement(KeyedChange.of(entry, table.tableSchema), 0);
                    }
                }
                assertThat(table.history()).as("%s", shape).isEqualTo(model.history());
            }
        }
    }

    private static void addUp(List<Upsert> upserts, MemoryTable table) {
        Set<List<Object>> touched = new HashSet<>();
        for (Upsert upsert : upserts) {
            if (upsert.equals(Upsert.END_OF_ROUND)) {
                touched.clear();
            } else {
                assertThat(touched.add(
                                List.of(upsert.subject().key(), upsert.subject().start())))
                        .as("once a round")
                        .isTrue();
                table.upsert(upsert.old(), upsert.now());
            }
        }
        assertThat(touched).as("the last round has ended").isEmpty();
    }

    private static KeyedOneInputStreamOperatorTestHarness<Key, KeyedChange, Upsert> harness(
            TableSchema tableSchema, double share, OperatorSubtaskState saved) throws Exception {
        var harness = new KeyedOneInputStreamOperatorTestHarness<Key, KeyedChange, Upsert>(
                new TimelineOperator("shop.items", tableSchema, new long[0], share),
                KeyedChange::key,
                KeySerializer.TYPE);
        harness.setStateBackend(new EmbeddedRocksDBStateBackend());
        harness.setup(Upsert.TYPE.createSerializer(null));
        if (saved != null) {
            harness.initializeState(saved);
        }
        harness.open();
        return harness;
    }
}
