package io.annals.job.query;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.bytes.Sorter;
import io.annals.core.bytes.Wire;
import io.annals.core.row.Validity;
import io.annals.core.timeline.HistoryRow;
import io.annals.job.batch.ControlEntries;
import io.annals.job.batch.Replay;
import io.annals.job.batch.ReplayInput;
import java.util.List;
import java.util.function.Consumer;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.jspecify.annotations.Nullable;

/** Finds a history's versions, by key and time. With an {@code asOf} time, only those that were valid then. */
public record VersionQuery(
        HistoryTables tables, KeyFilter keys, @Nullable Long asOf) {
    /** The versions that the history has. */
    public void stored(Consumer<HistoryRow> out) {
        Validity validity = tables.tableSchema().validity();
        Expression started = asOf == null || validity == null
                ? Expressions.alwaysTrue()
                : Expressions.lessThanOrEqual(validity.from(), asOf);
        HistoryScan history = tables.scanHistory(Expressions.and(keys.pushdown(), started));
        try (Sorter<HistoryRow> sorted = new Sorter<>(Wire::writeRow, Wire::readRow)) {
            history.readAll(stored -> {
                if (wanted(stored.row())) {
                    sorted.add(stored.row().key().then(stored.row().start()), stored.row());
                }
            });
            sorted.drain(out);
        }
    }

    /** The versions that follow from what the journal had recorded by a time. */
    public void knownAt(long time, Consumer<HistoryRow> out) {
        JournalScan journal = tables.scanJournal();
        ControlEntries control =
                ControlEntries.read(journal, tables.tableSchema()).knownAt(time);
        try (Sorter<ReplayInput> sorted = new Sorter<>(ReplayInput::write, ReplayInput::read)) {
            journal.readAll(entry -> {
                ReplayInput item = entry.origin().recordedAt() <= time ? ReplayInput.of(entry, control) : null;
                if (item != null && keys.matches(item.key())) {
                    sorted.add(item.sortKey(), item);
                }
            });
            Replay replay = new Replay(control, List.of(), (old, now) -> {
                if (now != null && wanted(now)) {
                    out.accept(now);
                }
            });
            sorted.drain(replay::accept);
            replay.finish();
        }
    }

    private boolean wanted(HistoryRow row) {
        return keys.matches(row.key()) && (asOf == null || row.isValidAt(asOf));
    }
}
