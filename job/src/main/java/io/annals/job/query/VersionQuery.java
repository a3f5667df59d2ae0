package io.annals.job.query;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.bytes.Sorter;
import io.annals.core.replay.Replayer;
import io.annals.core.timeline.Version;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds a history's versions, by key and time. With an {@code asOf} time, only those that were valid then. */
public record VersionQuery(
        HistoryTables tables, KeyFilter keys, @Nullable Long asOf) {
    /** The versions that the history has. */
    public void stored(Consumer<Version> out) {
        HistoryScan history = tables.scanHistory(keys.selection(), KeyGroups.ALL);
        try (Sorter<Version> sorted = new Sorter<>(Version.ENCODING)) {
            Consumer<Version> add = version -> sorted.add(version.identifier(), version);
            if (asOf == null) {
                history.readAll(stored -> add.accept(stored.version()));
            } else {
                history.readValidAt(asOf, add);
            }
            sorted.drain(out);
        }
    }

    /** The versions that follow from what the journal had recorded by a time. */
    public void knownAt(long time, Consumer<Version> out) {
        JournalScan journal = tables.scanJournal();
        try (Replayer replayer = new Replayer(
                journal.controlEntries().only(origin -> origin.recordedAt() <= time),
                List.of(),
                Sorter.Budget.small())) {
            journal.forKeys(keys.selection()).readAll((key, entry) -> {
                if (entry.origin().recordedAt() <= time) {
                    replayer.add(key, entry);
                }
            });
            replayer.replay((stored, version) -> {
                if (version != null && (asOf == null || version.isValidAt(asOf))) {
                    out.accept(version);
                }
            });
        }
    }
}
