package io.annals.job.batch;

import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Splits reads among tasks by their size. Each task lists the same reads, and does its own share of them. */
final class ReadAssigner {
    private ReadAssigner() {}

    /** The places of one share's reads. It gives the largest out first, each to the share that has least. */
    static BitSet assign(List<Long> sizes, int share, int shares) {
        long[] totals = new long[shares];
        BitSet own = new BitSet();
        IntStream.range(0, sizes.size())
                .boxed()
                .sorted(Comparator.comparingLong(read -> -sizes.get(read)))
                .forEach(read -> {
                    int least = 0;
                    for (int other = 1; other < shares; other++) {
                        least = totals[other] < totals[least] ? other : least;
                    }
                    totals[least] += sizes.get(read) + 1;
                    own.set(read, least == share);
                });
        return own;
    }
}
