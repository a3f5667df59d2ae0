package io.annals.job.batch;

import io.annals.connectors.iceberg.catalog.WriteTarget;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.history.HistoryWriter;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Offsets;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.replay.ReplayInput;
import io.annals.core.replay.ReplayOutput;
import io.annals.core.timeline.Version;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes what a replay finds to files, and notes the positions of the rows that must go. So it also removes doubled rows. */
public class DifferenceWriter implements ReplayOutput, AutoCloseable {
    private final JournalWriter journal;
    private final HistoryWriter history;
    private final Map<Integer, BitSet> positions = new HashMap<>();

    public DifferenceWriter(WriteTarget target, KeyGroups groups) {
        journal = target.journalWriter(groups);
        history = target.historyWriter(groups);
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

    /** Hands the result over in pieces, none of them too large to be sent. The scan is the one that the stored rows came from. */
    public void finish(HistoryScan scan, ReplayCounts counts, Consumer<ReplayResult> out) {
        positions.forEach((file, dead) -> {
            ReplayResult piece = new ReplayResult();
            piece.positions.put(scan.location(file), dead);
            out.accept(piece);
        });
        ReplayResult rest = new ReplayResult();
        rest.counts.add(counts);
        rest.written = WriteResult.of(journal.finish(), Offsets.NONE).and(WriteResult.of(history.finish()));
        out.accept(rest);
    }

    @Override
    public void close() {
        journal.close();
        history.close();
    }
}
