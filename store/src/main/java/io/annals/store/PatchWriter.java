package io.annals.store;

import io.annals.core.Clock;
import io.annals.core.journal.Decoded;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.replay.ReplayInput;
import io.annals.core.replay.ReplayOutput;
import io.annals.core.source.Offsets;
import io.annals.core.timeline.Version;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.HistoryScan;
import io.annals.store.history.HistoryWriter;
import io.annals.store.journal.JournalWriter;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Turns a replay's differences into a {@link HistoryPatch}. It goes by the positions of stored rows, so it also removes doubled rows. */
public class PatchWriter implements ReplayOutput, AutoCloseable {
    private final JournalWriter journal;
    private final HistoryWriter history;
    private final Map<Integer, BitSet> positions = new HashMap<>();

    public PatchWriter(WriteTarget target, KeyGroups groups, Clock clock) {
        journal = target.journalWriter(groups);
        history = target.historyWriter(groups, clock);
    }

    @Override
    public void differs(ReplayInput.@Nullable Stored stored, @Nullable Version wanted) {
        if (stored != null) {
            positions.computeIfAbsent(stored.file(), file -> new BitSet()).set(stored.position());
        }
        if (wanted != null) {
            history.add(wanted);
        }
    }

    @Override
    public void journal(Decoded entry) {
        journal.write(entry);
    }

    /** Hands the patch over in pieces, none of them too large to be sent. The scan is the one that the stored rows came from. */
    public void finish(HistoryScan scan, ReplayCounts counts, Consumer<HistoryPatch> out) {
        positions.forEach((file, dead) -> {
            HistoryPatch piece = new HistoryPatch();
            piece.positions.put(scan.location(file), dead);
            out.accept(piece);
        });
        HistoryPatch rest = new HistoryPatch();
        rest.counts().add(counts);
        rest.written = WriteResult.of(journal.finish(), Offsets.NONE).and(WriteResult.of(history.finish()));
        out.accept(rest);
    }

    @Override
    public void close() {
        journal.close();
        history.close();
    }
}
