package io.annals.job.query;

import io.annals.core.bytes.Encoding;
import io.annals.core.bytes.Sorter;
import io.annals.core.journal.ControlEntries;
import io.annals.core.replay.Replayer;
import io.annals.core.row.Micros;
import io.annals.core.timeline.Version;
import io.annals.store.StoreSnapshot;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.HistoryScan;
import io.annals.store.journal.JournalScan;
import java.util.List;
import java.util.function.Consumer;

/**
 * Finds a history's versions, in the order of their keys and times.
 *
 * @param knownAt the time by which what counts had been recorded, or {@link Micros#NONE} for the history as it is
 */
public record VersionQuery(StoreSnapshot tables, KeyFilter keys, long knownAt) {
    /** A version, and when it was written, or {@link Micros#NONE}. */
    public record Row(Version version, long writtenAt) {
        private static final Encoding<Row> ENCODING = new Encoding<>(
                (row, out) -> {
                    row.version().write(out);
                    out.writeLong(row.writtenAt());
                },
                in -> new Row(Version.read(in), in.readLong()));
    }

    /** Reads the versions that were valid at a time, or all for {@link Micros#NONE}. */
    public void read(long asOf, Consumer<Row> out) {
        readDuring(asOf == Micros.NONE ? Long.MIN_VALUE : asOf, asOf, out);
    }

    /** Reads the versions that were valid at some time from the first to the last. */
    void readDuring(long first, long last, Consumer<Row> out) {
        if (knownAt != Micros.NONE) {
            replay(version -> {
                if (version.isValidDuring(first, last)) {
                    out.accept(new Row(version, Micros.NONE));
                }
            });
            return;
        }
        try (Sorter<Row> sorted = new Sorter<>(Row.ENCODING)) {
            HistoryScan history = tables.scanHistory(keys.scope(), KeyGroups.ALL);
            history.readValidDuring(
                    first, last, (version, written) -> sorted.add(version.identifier(), new Row(version, written)));
            sorted.drain(out);
        }
    }

    private void replay(Consumer<Version> out) {
        JournalScan journal = tables.scanJournal();
        ControlEntries known = journal.controlEntries().only(origin -> origin.recordedAt() <= knownAt);
        try (Replayer replayer = new Replayer(known, List.of(), Sorter.Budget.small())) {
            journal.forKeys(keys.scope()).readAll((key, entry) -> {
                if (entry.origin().recordedAt() <= knownAt) {
                    replayer.add(key, entry);
                }
            });
            replayer.replay((stored, version) -> {
                if (version != null) {
                    out.accept(version);
                }
            });
        }
    }
}
