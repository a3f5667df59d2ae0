package io.annals.core.bytes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.fail;

import io.annals.core.Examples;
import java.io.File;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SorterTest {
    private static final Encoding<Integer> NUMBERS =
            new Encoding<>((value, out) -> out.writeInt(value), ByteCursor::readInt);

    private record Item(byte[] key, int arrival) {}

    @TempDir
    File folder;

    /** Few byte values, so that keys tie, share long starts, and are each other's starts but for zeros. */
    private static List<Item> items(Random random) {
        byte[] alphabet = {0, 1, -1};
        return IntStream.range(0, 20_000)
                .mapToObj(arrival -> {
                    byte[] key = new byte[random.nextInt(200) == 0 ? 300_000 : random.nextInt(14)];
                    IntStream.range(Math.max(0, key.length - 14), key.length)
                            .forEach(i -> key[i] = alphabet[random.nextInt(3)]);
                    return new Item(key, arrival);
                })
                .toList();
    }

    @Test
    void sortsInMemoryByUnsignedBytesAndKeepsTiesAsTheyCame() {
        List<Item> items = items(Examples.random("buffer"));
        Sorter<Integer> sorter = new Sorter<>(NUMBERS, new Sorter.Budget(Long.MAX_VALUE, folder));
        List<Integer> sorted = new ArrayList<>();

        items.forEach(item -> sorter.add(item.key, item.arrival));
        assertThat(sorter.spills()).isZero();
        sorter.drain(sorted::add);

        assertThat(sorted).isEqualTo(inOrder(items));
        sorter.drain(left -> fail("A drained sorter still had " + left));
    }

    @Test
    void spilledRunsMergeWithTiesAsTheyCameAndLeaveNoFile() {
        List<Item> items = items(Examples.random("spill"));
        List<Item> sorted = new ArrayList<>();

        try (Sorter<Integer> sorter = new Sorter<>(NUMBERS, new Sorter.Budget(1 << 20, folder))) {
            items.forEach(item -> sorter.add(item.key, item.arrival));
            sorter.drain(arrival -> sorted.add(items.get(arrival)));
        }

        assertThat(sorted.stream().map(Item::arrival).toList()).isEqualTo(inOrder(items));
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void sortedCursorsAreMergedWithTheRest() {
        List<Item> items = items(Examples.random("merge"));
        List<Integer> sorted = new ArrayList<>();

        try (Sorter<Integer> sorter = new Sorter<>(NUMBERS, new Sorter.Budget(1 << 20, folder))) {
            for (int from = 0; from < 15_000; from += 5000) {
                Deque<Integer> run = new ArrayDeque<>(inOrder(items.subList(from, from + 5000)));
                sorter.addSorted(run::poll, arrival -> items.get(arrival).key);
            }
            items.subList(15_000, items.size()).forEach(item -> sorter.add(item.key, item.arrival));
            sorter.drain(sorted::add);
        }

        assertThat(sorted).isEqualTo(inOrder(items));
    }

    @Test
    void aCursorThatIsOutOfOrderFailsTheSortUnlessTheKeyIsEmpty() {
        assertThat(merged(1, 3, 0, 4)).containsExactly(1, 2, 3, 0, 4);
        assertThatIllegalStateException().isThrownBy(() -> merged(1, 3, 0, 2));
    }

    /** Merges the number 2 with others. Each is its own key, and 0 has an empty one. */
    private static List<Integer> merged(Integer... run) {
        List<Integer> sorted = new ArrayList<>();
        try (Sorter<Integer> sorter = new Sorter<>(NUMBERS)) {
            sorter.addSorted(
                    new ArrayDeque<>(List.of(run))::poll,
                    number -> number == 0 ? new byte[0] : new byte[] {number.byteValue()});
            sorter.add(new byte[] {2}, 2);
            sorter.drain(sorted::add);
        }
        return sorted;
    }

    private static List<Integer> inOrder(List<Item> items) {
        return items.stream()
                .sorted(Comparator.comparing(Item::key, Arrays::compareUnsigned))
                .map(Item::arrival)
                .toList();
    }
}
