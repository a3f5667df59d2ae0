package io.annals.job.stream.timeline;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.row.Key;
import io.annals.job.stream.protocol.StreamItem;
import io.annals.store.FakeClock;
import java.io.File;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RoundBufferTest {
    /** A buffer is full with ten entries. */
    private static final int ENTRY_BYTES = 10_000;

    private final FakeClock clock = new FakeClock();
    private long freeDisk = Long.MAX_VALUE;
    private int added;

    @AutoClose
    private RoundBuffer buffer;

    @BeforeEach
    void open(@TempDir File temporary) {
        File folder = new File(temporary.getPath()) {
            @Override
            public long getUsableSpace() {
                return freeDisk;
            }
        };
        buffer = new RoundBuffer(() -> 10 * ENTRY_BYTES, folder, clock);
    }

    @Test
    void aRoundSpillsOnlyAsFarAsTheLastOnesPaceAllows() {
        assertThat(round(1)).as("the first round").hasSize(10);
        assertThat(round(1500)).hasSize(80);
        assertThat(round(10_000)).as("after 1.5 s for each entry").hasSize(30);
        assertThat(round(1)).as("after 10 s for each entry").hasSize(10);
    }

    @Test
    void aSpilledRoundKeepsEachKeysEntriesInTheOrderOfTheirArrival() {
        round(1);

        assertThat(round(1))
                .hasSize(80)
                .isSortedAccordingTo(
                        Comparator.comparing(StreamItem.Entry::key).thenComparing(StreamItem.Entry::schema));
    }

    @Test
    void nothingSpillsOnADiskThatIsNearlyFull() {
        round(1);
        freeDisk = 100 * ENTRY_BYTES;

        assertThat(round(1)).hasSize(10);
    }

    @Test
    void aStalledSubtaskFirstSpillsAndThenEndsItsRound() {
        round(1);
        for (int i = 0; i < 6; i++) {
            add();
        }

        long ticks = Stream.generate(buffer::tick)
                .limit(100)
                .takeWhile(ends -> !ends)
                .count();

        assertThat(ticks).isBetween(2L, 20L);
    }

    /** Adds entries until the round must end, and has each take so long. */
    private List<StreamItem.Entry> round(long millisAnEntry) {
        boolean full = false;
        while (!full) {
            full = add();
        }
        List<StreamItem.Entry> entries = new ArrayList<>();
        buffer.drain(entry -> {
            entries.add(entry);
            clock.sleep(millisAnEntry);
        });
        return entries;
    }

    /** Its schema is its place in the order of arrival. */
    private boolean add() {
        byte[] key = {(byte) (added % 3)};
        return buffer.add(key, new StreamItem.Entry(0, added++, new Key(key), new byte[ENTRY_BYTES]));
    }
}
