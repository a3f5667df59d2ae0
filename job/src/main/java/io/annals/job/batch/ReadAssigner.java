package io.annals.job.batch;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Splits reads among tasks by their size. Each task lists the same reads, and runs its own share of them. */
public final class ReadAssigner {
    private record Read(long size, Runnable run) {}

    private final List<Read> reads = new ArrayList<>();

    public void add(long size, Runnable read) {
        reads.add(new Read(size, read));
    }

    public void addEach(List<Long> sizes, IntConsumer read) {
        IntStream.range(0, sizes.size()).forEach(index -> add(sizes.get(index), () -> read.accept(index)));
    }

    /** Gives the largest reads out first, each to the share that has least. Runs them in the order they were added. */
    public void run(int share, int shares) {
        long[] totals = new long[shares];
        Set<Read> own = new HashSet<>();
        for (Read read : reads.stream()
                .sorted(Comparator.comparingLong(Read::size).reversed())
                .toList()) {
            int least = 0;
            for (int other = 1; other < shares; other++) {
                least = totals[other] < totals[least] ? other : least;
            }
            totals[least] += read.size + 1;
            if (least == share) {
                own.add(read);
            }
        }
        reads.stream().filter(own::contains).forEach(read -> read.run.run());
    }
}
