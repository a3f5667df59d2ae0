package io.annals.job.query;

import io.annals.connectors.iceberg.Tables;
import io.annals.connectors.rows.Display;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Origin;
import io.annals.connectors.rows.Sorter;
import io.annals.connectors.rows.Wire;
import io.annals.job.replay.Ledger;
import io.annals.job.replay.Load;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** Lists what a journal records beside changes. */
public record JournalQuestions(Tables tables) {
    public void loads(Answer answer) {
        Ledger ledger = Ledger.read(tables.scanJournal(), tables.layout());
        answer.columns(
                List.of("load", "content", "extract_time", "status", "records", "rejects", "recorded_at", "files"));
        for (Load load : ledger.loads()) {
            Load.Details details = load.details();
            String status = ledger.isRetracted(load)
                    ? "retracted"
                    : ledger.extractAt(load.time())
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
    public void rejects(KeyFilter keys, Answer answer) {
        answer.columns(List.of("source", "partition", "offset", "load", "line", "recorded_at", "reason", "raw"));
        try (Sorter<Entry> sorted = new Sorter<>(Wire::writeEntry, Wire::readEntry)) {
            tables.scanJournal().readNoted(Set.of(Entry.Kind.REJECT), entry -> {
                if (keys.isEmpty()
                        || (entry.row() != null && keys.matches(tables.layout().keyOf(entry.row())))) {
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
