package io.annals.store.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Micros;
import io.annals.core.row.Scope;
import io.annals.store.TestTable;
import io.annals.store.data.KeyGroups;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OrderedReadTest {
    private static final int KEYS = 150_000;

    @TempDir
    static Path folder;

    private static TestTable table;

    /** Three files. The second replaces rows all over the first, and the third their first rows. */
    @BeforeAll
    static void fill() {
        Random random = TestTable.random("ordered read");
        table = new TestTable(folder, "id BIGINT, v BIGINT", Map.of("write.parquet.page-row-limit", "700"));
        int[] replaced =
                IntStream.range(0, KEYS).filter(id -> random.nextInt(3) == 0).toArray();
        table.commit(table.next(table.write(TestTable.rows(IntStream.range(0, KEYS), 0), List.of())));
        table.commit(table.next(
                table.write(TestTable.rows(IntStream.of(replaced), 1), TestTable.rows(IntStream.of(replaced), 0))));
        table.commit(table.next(
                table.write(TestTable.rows(IntStream.range(0, 100), 2), TestTable.rows(IntStream.range(0, 100), 0))));
    }

    @AfterAll
    static void close() {
        table.close();
    }

    @Test
    void headsAndTheRestGiveEachLiveVersionOnceAndInOrder() {
        List<Long> ids = new ArrayList<>();
        read(row -> id(row) % 7 != 0, row -> ids.add(id(row.version().row())));

        assertThat(ids)
                .isEqualTo(LongStream.range(0, KEYS)
                        .filter(id -> id % 7 != 0)
                        .boxed()
                        .toList());
    }

    @Test
    void theFirstVersionsComeAfterFewRowsHaveBeenRead() {
        AtomicInteger decoded = new AtomicInteger();
        List<Integer> decodedAt = new ArrayList<>();
        read(row -> decoded.incrementAndGet() > 0, row -> decodedAt.add(decoded.get()));

        assertThat(decodedAt.get(50)).isLessThan(1000);
    }

    @Test
    void anInterruptEndsTheReadAndItsThreads() {
        Set<Thread> decoders = ConcurrentHashMap.newKeySet();
        Thread own = Thread.currentThread();
        AtomicInteger given = new AtomicInteger();
        Predicate<byte[]> noteThread = row -> {
            decoders.add(Thread.currentThread());
            return true;
        };

        assertThatThrownBy(() -> read(noteThread, row -> {
                    if (given.incrementAndGet() == KEYS / 2) {
                        own.interrupt();
                    }
                }))
                .isInstanceOf(CancellationException.class);

        assertThat(Thread.interrupted()).isTrue();
        assertThat(given).hasValue(KEYS / 2);
        decoders.remove(own);
        assertThat(decoders).isNotEmpty().allSatisfy(thread -> {
            thread.join(4000);
            assertThat(thread.isAlive()).isFalse();
        });
    }

    @Test
    void anInterruptEndsAReadOfAFile() {
        AtomicInteger decoded = new AtomicInteger();

        assertThatThrownBy(() -> table.tables().scanHistory().readAll(row -> {
                    decoded.incrementAndGet();
                    Thread.currentThread().interrupt();
                }))
                .isInstanceOf(CancellationException.class);

        assertThat(Thread.interrupted()).isTrue();
        assertThat(decoded).hasValue(1);
    }

    private static void read(Predicate<byte[]> wanted, Consumer<WrittenVersion> out) {
        table.tables().scanHistory(Scope.WHOLE, KeyGroups.ALL).readInOrder(Long.MIN_VALUE, Micros.NONE, wanted, out);
    }

    private static long id(byte[] row) {
        return CellCodec.number(Cells.at(row, 0));
    }
}
