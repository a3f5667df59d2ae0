package io.annals.store.lookup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.store.TestTable;
import io.annals.store.catalog.TableRole;
import io.annals.store.data.Delta;
import io.annals.store.data.LiveFile;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.iceberg.exceptions.NotFoundException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A file that has been taken from the disk can only be answered for by its index. */
class PositionResolverTest {
    private static final int ROWS = 1000;

    @TempDir
    File indexFolder;

    private FileIndexes indexes;

    private TestTable table;
    private List<LiveFile> files;
    private PositionResolver resolver;

    @BeforeEach
    void writeTwoFiles(@TempDir Path folder) {
        table = new TestTable(folder, "id BIGINT, v BIGINT", Map.of());
        for (int file = 0; file < 2; file++) {
            table.commit(table.next(table.write(
                    TestTable.rows(IntStream.range(file * ROWS, (file + 1) * ROWS), 0), List.of())));
        }
        files = List.copyOf(table.live(TableRole.HISTORY).files().values());
        indexes = new FileIndexes(indexFolder);
        resolver = new PositionResolver(
                table.historyTable(), "shop.items", table.tables().tableSchema(), indexes);
    }

    @AfterEach
    void close() {
        indexes.close();
        table.close();
    }

    private BitSet positions(int id) {
        Delta delta = new Delta(table.historyTable());
        resolver.remove(
                table.write(List.of(), TestTable.rows(IntStream.of(id), 0))
                        .rounds()
                        .get(0)
                        .readRemovals(table.historyTable()),
                files,
                delta);
        return delta.dying(files.get(id / ROWS % 2));
    }

    @Test
    void findsARowAndRefusesOneThatIsMissing() {
        assertThat(positions(ROWS + 7).stream()).containsExactly(7);
        assertThatThrownBy(() -> positions(2 * ROWS)).hasMessageContaining("lacks the row of id=2000");
    }

    @Test
    void aFileIsReadOnceAndItsIndexHasNoNameAndGoesWithIt() throws IOException {
        positions(1);
        Files.delete(Path.of(files.get(0).location()));

        assertThat(positions(ROWS - 1).stream()).containsExactly(ROWS - 1);
        assertThat(indexFolder).isEmptyDirectory();

        indexes.keepOnly(Set.of(files.get(1).location()));
        assertThatThrownBy(() -> positions(3)).isInstanceOf(NotFoundException.class);
    }
}
