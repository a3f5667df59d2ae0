package io.annals.job.query;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.core.bytes.Sorter;
import io.annals.core.bytes.Wire;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.row.Display;
import io.annals.job.batch.ControlEntries;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** Lists what a journal records beside changes. */
public record JournalQuery(HistoryTables tables) {
    public void loads(ResultWriter answer) {
        ControlEntries control = ControlEntries.read(tables.scanJournal(), tables.tableSchema());
        answer.columns(
                List.of("load", "content", "extract_time", "status", "records", "rejects", "recorded_at", "files"));
        for (Load load : control.loads()) {
            Load.Details details = load.details();
            String status = control.isRetracted(load)
                    ? "retracted"
                    : control.extractAt(load.time())
                            .filter(counting -> !counting.equals(load))
                            .map(counting -> "replaced by " + counting.number())
                            .orElse("counts");
            answer.row(Arrays.asList(
                    load.number(),
                    details.content(),
                    Display.time(load.time()),
                    status,
                    details.records(),
                    details.rejects(),
                    Display.time(load.recordedAt()),
                    details.files()));
        }
    }

    /** The rejects in the order of their origins. Asking for a key leaves out those whose key was unreadable. */
    public void rejects(KeyFilter keys, ResultWriter answer) {
        answer.columns(List.of("source", "partition", "offset", "load", "line", "recorded_at", "reason", "raw"));
        try (Sorter<JournalEntry> sorted = new Sorter<>(Wire::writeEntry, Wire::readEntry)) {
            tables.scanJournal().readNoted(Set.of(JournalEntry.Kind.REJECT), entry -> {
                if (keys.isEmpty()
                        || (entry.row() != null
                                && keys.matches(tables.tableSchema().keyOf(entry.row())))) {
                    sorted.add(entry.origin().rank(), entry);
                }
            });
            sorted.drain(entry -> {
                Origin origin = entry.origin();
                boolean kafka = origin.load() == 0;
                answer.row(Arrays.asList(
                        origin.source(),
                        kafka ? origin.partition() : null,
                        kafka ? origin.position() : null,
                        kafka ? null : origin.load(),
                        kafka ? null : origin.position(),
                        Display.time(origin.recordedAt()),
                        entry.note(),
                        entry.raw()));
            });
        }
    }
}
