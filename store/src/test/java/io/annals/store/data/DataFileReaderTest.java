package io.annals.store.data;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.row.CellCodec;
import io.annals.core.row.KeySelection;
import io.annals.core.row.Struct;
import io.annals.core.row.TableSchema;
import io.annals.store.TestTable;
import io.annals.store.journal.JournalRows;
import io.annals.store.journal.JournalScan;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DataFileReaderTest {
    @Test
    void aFewKeysCostAFewRowsAndKeepTheirPositions(@TempDir Path folder) {
        try (TestTable table =
                new TestTable(folder, "id BIGINT, v BIGINT", Map.of("write.parquet.page-row-limit", "500"))) {
            List<byte[]> rows = TestTable.rows(IntStream.range(-20_000, 20_000), 0);
            table.commit(table.next(table.write(rows, List.of())));
            TableSchema tableSchema = table.tables().tableSchema();
            Table journal = table.journalTable();
            Set<Integer> wanted =
                    TestTable.random("pages").ints(3, 0, rows.size()).boxed().collect(Collectors.toSet());
            KeySelection keys = new KeySelection.Listed(wanted.stream()
                    .map(index -> tableSchema.keyOf(rows.get(index)))
                    .collect(Collectors.toSet()));
            JournalRows entries = new JournalRows(tableSchema);
            Set<Integer> read = new HashSet<>();

            DataFileReader.read(
                    journal,
                    DataFileReader.plan(journal).get(0).file(),
                    journal.schema(),
                    ColumnFilter.ofKeys(JournalRows.columns(journal.schema()), tableSchema, keys),
                    (cells, position) -> {
                        assertThat(entries.entry(cells).row()).isEqualTo(rows.get(position));
                        read.add(position);
                    });

            assertThat(read).containsAll(wanted).hasSizeLessThanOrEqualTo(3 + 1);
        }
    }

    @Test
    void pickedRowsAreWholeWhereverTheirColumnsPagesEnd(@TempDir Path folder) {
        Random random = TestTable.random("uneven pages");
        try (TestTable table = new TestTable(
                folder,
                "id BIGINT, v STRING, l ARRAY<BIGINT>",
                Map.of("write.parquet.page-size-bytes", "2000", "write.parquet.page-row-limit", "333"))) {
            TableSchema tableSchema = table.tables().tableSchema();
            List<byte[]> rows = new ArrayList<>();
            for (long id = 0; id < 1000; id++) {
                Struct row = new Struct(3);
                row.set(0, id);
                row.set(1, random.nextInt(5) == 0 ? null : (id + " ").repeat(random.nextInt(400)));
                row.set(2, random.longs(random.nextInt(4)).boxed().toList());
                rows.add(CellCodec.row(tableSchema.struct(), row));
            }
            table.commit(table.next(table.write(rows, List.of())));
            JournalScan journal = table.tables().scanJournal();

            for (int look = 0; look < 100; look++) {
                List<byte[]> wanted = IntStream.concat(
                                random.ints(1 + random.nextInt(3), 0, 1000), IntStream.range(999, 1000 - look % 2))
                        .distinct()
                        .sorted()
                        .mapToObj(rows::get)
                        .toList();
                List<byte[]> read = new ArrayList<>();
                journal.forKeys(new KeySelection.Listed(
                                wanted.stream().map(tableSchema::keyOf).collect(Collectors.toSet())))
                        .readAll((key, entry) -> read.add(entry.row()));
                assertThat(read).containsExactlyElementsOf(wanted);
            }
        }
    }

    @Test
    void aFewKeysCostAFewOfTheirFilesDeletes(@TempDir Path folder) {
        Random random = TestTable.random("deletes");
        try (TestTable table =
                new TestTable(folder, "id BIGINT, v BIGINT", Map.of("write.parquet.page-row-limit", "500"))) {
            table.commit(table.next(table.write(TestTable.rows(IntStream.range(0, 20_000), 0), List.of())));
            BitSet gone = new BitSet();
            random.ints(8000, 0, 20_000).forEach(gone::set);
            table.commit(table.next(table.write(List.of(), TestTable.rows(gone.stream(), 0))));
            FileScanTask task = DataFileReader.plan(table.historyTable()).get(0);
            DeletedRows deleted = new DeletedRows(table.historyTable(), task.file(), task.deletes());

            assertThat(deleted.all()).isEqualTo(gone);
            assertThat(deleted.within(7000, 7100).stream())
                    .containsExactlyElementsOf(IntStream.rangeClosed(7000, 7100)
                            .filter(gone::get)
                            .boxed()
                            .toList());
            for (int look = 0; look < 30; look++) {
                int[] ids = random.ints(1 + random.nextInt(5), 0, 20_000)
                        .distinct()
                        .sorted()
                        .toArray();
                List<byte[]> read = new ArrayList<>();
                table.tables()
                        .scanHistory(
                                new KeySelection.Listed(TestTable.rows(IntStream.of(ids), 0).stream()
                                        .map(table.tables().tableSchema()::keyOf)
                                        .collect(Collectors.toSet())),
                                KeyGroups.ALL)
                        .readAll(stored -> read.add(stored.version().row()));
                assertThat(read)
                        .containsExactlyElementsOf(
                                TestTable.rows(IntStream.of(ids).filter(id -> !gone.get(id)), 0));
            }
        }
    }
}
