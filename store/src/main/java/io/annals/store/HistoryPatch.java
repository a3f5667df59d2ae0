package io.annals.store;

import io.annals.core.replay.ReplayCounts;
import io.annals.store.commit.WriteResult;
import java.io.Serializable;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/** What a replay has found wrong with a history, or one piece of that. Pieces add up in any order. */
public final class HistoryPatch implements Serializable {
    private final ReplayCounts counts = new ReplayCounts();
    /** The rows to delete, by the location of their file. */
    final Map<String, BitSet> positions = new HashMap<>();

    WriteResult written = WriteResult.NOTHING;

    public ReplayCounts counts() {
        return counts;
    }

    /** The files with the versions to add, and with the entries of a load. */
    public WriteResult written() {
        return written;
    }

    public void add(HistoryPatch piece) {
        counts.add(piece.counts);
        piece.positions.forEach((file, some) ->
                positions.computeIfAbsent(file, any -> new BitSet()).or(some));
        written = written.and(piece.written);
    }
}
