package io.annals.store.iceberg;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Pools;
import io.annals.core.bytes.ByteCursor;
import io.annals.core.row.Key;
import io.annals.core.row.KeySelection;
import io.annals.store.FileOwner;
import io.annals.store.TestTable;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableRole;
import io.annals.store.commit.Committable;
import io.annals.store.commit.Prepared;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Owners and a committer on real tables. Each new row has the identifier of the one that it replaces, so a wrong position shows. */
@Timeout(120)
class FileOwnerTest {
    private static final int KEYS = 60;

    private final Random random = TestTable.random("owners");
    private final Map<Integer, byte[]> expected = new TreeMap<>();
    private final Map<KeyGroups, FileOwner> owners = new HashMap<>();
    private final List<Prepared> parts = new ArrayList<>();
    private final AtomicInteger failures = new AtomicInteger();

    @TempDir
    Path folder;

    private final Executor compactions = Pools.of(2, "test");
    private TestTable table;

    private long checkpoint;
    private long committed = -1;
    private long staleSince = -1;
    private long value;

    private void create(int format) {
        table = new TestTable(folder, "id BIGINT, v BIGINT", Map.of("format-version", "" + format));
    }

    @AfterEach
    void close() {
        owners.values().forEach(FileOwner::close);

        table.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void leftAloneTheyDoAllTheWork(int format) throws Exception {
        create(format);
        rescale(2);
        for (int step = 0; step < 12; step++) {
            round(random.ints(5, 0, KEYS));
            round(random.ints(5, 0, KEYS));
            barrier();
            assertThat(parts).flatMap(Prepared::unresolved).allMatch(round -> round.removals().length == 0);
            commit();
        }
        while (table.live(TableRole.JOURNAL).files().size() > 2 * 8) {
            barrier();
            commit();
            Thread.sleep(10);
        }

        assertThat(staleSince).isEqualTo(-1);
        assertThat(failures).hasValue(0);
        assertThat(table.history()).containsExactlyInAnyOrderElementsOf(expected.values());
        assertThat(table.historyTable().snapshots())
                .anyMatch(snapshot -> snapshot.operation().equals("replace"));
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void rescalesAbortedCheckpointsRestoresAndOtherCompactionsChangeNoRow(int format) {
        create(format);
        rescale(2);
        for (int step = 0; step < Integer.getInteger("steps", 20); step++) {
            round(random.ints(random.nextInt(20), 0, KEYS));
            // The news of a complete checkpoint may come after further rounds.
            owners.values().forEach(owner -> owner.checkpointComplete(committed, true));
            barrier();
            int chance = random.nextInt(12);
            if (chance < 2) {
                Maintenance.thorough(table.store);
            } else if (chance < 4) {
                continue;
            } else if (chance == 4) {
                parts.replaceAll(part -> Prepared.of(part.written()));
            }
            commit();
            if (chance == 4 || chance == 5) {
                rescale(1 + random.nextInt(4));
            }
            assertThat(table.history()).containsExactlyInAnyOrderElementsOf(expected.values());
        }
    }

    @Test
    void manyRemovalsWaitInAFileFromWhichTheCommitterCanFindThemAgain() {
        create(2);
        rescale(1);
        round(IntStream.range(0, 5000));
        barrier();
        commit();
        round(IntStream.range(1, 5000));
        barrier();
        ByteCursor state = new ByteCursor();
        table.next(parts.get(0).written()).write(state);
        Committable restored = Committable.read(StoredProperties.LATEST_FORMAT, new ByteCursor(state.written()));
        File removals = new File(restored.written().removalsFiles().get(0));

        assertThat(state.position()).isLessThan(10_000);
        assertThat(removals).exists();

        table.commit(restored);

        assertThat(table.history()).containsExactlyInAnyOrderElementsOf(expected.values());
        assertThat(removals).doesNotExist();
    }

    @Test
    void withTheirLocalDiskLostTheyStillDoAllTheWork() {
        create(2);
        rescale(2);
        for (int step = 0; step < 5; step++) {
            round(random.ints(30, 0, KEYS));
            owners.values().forEach(FileOwner::dropIndexes);
            round(random.ints(30, 0, KEYS));
            barrier();
            assertThat(parts).flatMap(Prepared::unresolved).allMatch(round -> round.removals().length == 0);
            commit();
        }
        assertThat(table.history()).containsExactlyInAnyOrderElementsOf(expected.values());
    }

    @Test
    void compactionKeepsRowIdsAndSequenceNumbers() throws Exception {
        create(3);
        rescale(1);
        for (int id = 0; id < 8; id++) {
            round(IntStream.of(2 * id, 2 * id + 1));
            barrier();
            commit();
        }
        List<String> before = lineage();
        while (table.live(TableRole.HISTORY).files().size() > 1) {
            barrier();
            commit();
            Thread.sleep(10);
        }

        assertThat(lineage()).hasSize(16).isEqualTo(before);

        round(IntStream.of(3, 99));
        barrier();
        commit();
        before = lineage();
        Maintenance.thorough(table.store);

        table.historyTable().refresh();
        assertThat(table.live(TableRole.HISTORY).files()).hasSize(1);
        assertThat(lineage()).isEqualTo(before);
    }

    @Test
    void aCompactionWhoseFilesWereTakenForOrphansIsDropped() throws Exception {
        create(2);
        rescale(1);
        for (int id = 0; parts.stream().allMatch(part -> part.journalRewrite().isEmpty()); id++) {
            commit();
            round(IntStream.of(id));
            barrier();
        }
        parts.get(0).journalRewrite().discard(table.journalTable());
        commit();

        List<byte[]> journaled = new ArrayList<>();
        table.tables().scanJournal().readAll((key, entry) -> journaled.add(entry.row()));
        assertThat(journaled).containsExactlyInAnyOrderElementsOf(expected.values());
        assertThat(staleSince).isEqualTo(checkpoint);
    }

    @Test
    void anUpgradeToFormat3UnderARunningJobCostsOneCheckpointsWork() {
        create(2);
        rescale(1);
        for (int step = 0; step < 4; step++) {
            round(IntStream.range(0, 10 - step));
            barrier();
            if (step == 2) {
                table.historyTable()
                        .updateProperties()
                        .set("format-version", "3")
                        .commit();
            }
            commit();
        }

        assertThat(table.history()).containsExactlyInAnyOrderElementsOf(expected.values());
        assertThat(staleSince).isEqualTo(3);
    }

    @Test
    void readingOneKeyOpensNoOtherSubtasksFile() {
        create(2);
        rescale(2);
        round(IntStream.range(0, KEYS));
        barrier();
        commit();
        Key key = table.tables().tableSchema().keyOf(expected.get(KEYS / 2));
        Stream.of(TableRole.values())
                .map(table::live)
                .flatMap(live -> live.files().values().stream())
                .filter(file -> !KeyGroups.of(file.data()).contains(key))
                .forEach(file -> assertThat(new File(file.location()).delete()).isTrue());

        List<byte[]> rows = new ArrayList<>();
        KeySelection one = new KeySelection.Listed(Set.of(key));
        table.tables().scanJournal().forKeys(one).readAll((any, entry) -> rows.add(entry.row()));
        table.tables()
                .scanHistory(one, KeyGroups.ALL)
                .readAll(stored -> rows.add(stored.version().row()));

        assertThat(rows).containsExactly(expected.get(KEYS / 2), expected.get(KEYS / 2));
    }

    /** As Iceberg's own reader has it. */
    private List<String> lineage() throws IOException {
        Table history = table.historyTable();
        try (CloseableIterable<Record> rows = IcebergGenerics.read(history)
                .project(MetadataColumns.schemaWithRowLineage(history.schema()))
                .build()) {
            return StreamSupport.stream(rows.spliterator(), false)
                    .map(row -> row.getField("id") + " " + requireNonNull(row.getField("_row_id")) + " "
                            + requireNonNull(row.getField("_last_updated_sequence_number")))
                    .sorted()
                    .toList();
        }
    }

    private void rescale(int subtasks) {
        owners.values().forEach(FileOwner::close);
        owners.clear();

        for (int subtask = 0; subtask < subtasks; subtask++) {
            KeyGroups groups = KeyGroups.ofSubtask(subtask, subtasks);
            owners.put(groups, table.store.fileOwner(groups, folder.toFile(), compactions, failures::incrementAndGet));
            owners.get(groups).follow(table.tables());
        }
    }

    private void round(IntStream ids) {
        List<Integer> keys = ids.distinct().sorted().boxed().toList();
        value++;
        owners.forEach((groups, owner) -> {
            List<byte[]> rows = new ArrayList<>();
            List<byte[]> earlier = new ArrayList<>();
            for (int id : keys) {
                byte[] row = TestTable.rows(IntStream.of(id), value).get(0);
                if (groups.contains(table.tables().tableSchema().keyOf(row))) {
                    rows.add(row);
                    Optional.ofNullable(expected.put(id, row)).ifPresent(earlier::add);
                }
            }
            owner.add(table.write(rows, earlier, groups));
        });
    }

    private void barrier() {
        checkpoint++;
        owners.values().stream()
                .map(owner -> owner.prepare(checkpoint))
                .filter(part -> !part.isEmpty())
                .forEach(parts::add);
    }

    private void commit() {
        owners.values().forEach(owner -> owner.checkpointComplete(checkpoint, true));
        WriteResult written = parts.stream().map(Prepared::written).reduce(WriteResult.NOTHING, WriteResult::and);
        boolean held = written.isEmpty() || table.writer.commit(table.next(written), parts, null);
        staleSince = table.writer.commitCompactions(parts) && held ? staleSince : checkpoint;
        committed = checkpoint;
        owners.values().forEach(owner -> owner.committed(checkpoint, staleSince));
        parts.clear();
    }
}
