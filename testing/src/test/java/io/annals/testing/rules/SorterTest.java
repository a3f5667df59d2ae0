package io.annals.testing.rules;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.bytes.SortBuffer;
import io.annals.core.bytes.Sorter;
import io.annals.testing.model.Story;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SorterTest {
    private record ReplayInput(byte[] key, int arrival) {}

    @TempDir
    File folder;

    /** Few byte values, so that keys tie, share long starts, and are each other's starts but for zeros. */
    private static List<ReplayInput> items(Random random) {
        byte[] alphabet = {0, 1, -1};
        return IntStream.range(0, 20_000)
                .mapToObj(arrival -> {
                    byte[] key = new byte[random.nextInt(200) == 0 ? 300_000 : random.nextInt(14)];
                    IntStream.range(Math.max(0, key.length - 14), key.length)
                            .forEach(i -> key[i] = alphabet[random.nextInt(3)]);
                    return new ReplayInput(key, arrival);
                })
                .toList();
    }

    @Test
    void aBufferSortsByUnsignedBytesAndKeepsTiesAsTheyCame() throws IOException {
        List<ReplayInput> items = items(new Random(Story.seed("buffer")));
        SortBuffer<Integer> buffer =
                new SortBuffer<>((value, out) -> out.writeInt(value), in -> in.readInt(), Long.MAX_VALUE);
        List<Integer> sorted = new ArrayList<>();

        for (ReplayInput item : items) {
            buffer.add(item.key, item.arrival);
        }
        buffer.drain(sorted::add);

        assertThat(sorted)
                .isEqualTo(items.stream()
                        .sorted(Comparator.comparing(ReplayInput::key, Arrays::compareUnsigned))
                        .map(ReplayInput::arrival)
                        .toList());
        assertThat(buffer.size()).isZero();
    }

    @Test
    void spilledRunsMergeAndLeaveNoFile() {
        List<ReplayInput> items = items(new Random(Story.seed("spill")));
        List<ReplayInput> sorted = new ArrayList<>();

        try (Sorter<Integer> sorter =
                new Sorter<>((value, out) -> out.writeInt(value), in -> in.readInt(), 1 << 20, folder)) {
            items.forEach(item -> sorter.add(item.key, item.arrival));
            sorter.drain(arrival -> sorted.add(items.get(arrival)));
        }

        assertThat(sorted).isSortedAccordingTo(Comparator.comparing(ReplayInput::key, Arrays::compareUnsigned));
        assertThat(sorted.stream().map(ReplayInput::arrival).sorted().toList())
                .isEqualTo(items.stream().map(ReplayInput::arrival).toList());
        assertThat(folder).isEmptyDirectory();
    }
}
