package io.annals.job.flow;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.Refusal;
import io.annals.connectors.iceberg.Tables;
import io.annals.connectors.rows.Display;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Key;
import io.annals.connectors.rows.Origin;
import io.annals.job.operator.Upsert;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.replay.Ledger;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Takes back a load, or a key's changes at one instant, by an entry in the journal. */
public record Retract(Engine engine, Pipeline pipeline, Listener listener, Courtesy courtesy) {
    private static final String SOURCE = "retract";

    public void load(int number, @Nullable Consumer<Upsert> planned) {
        retract(
                "load " + number,
                planned,
                ledger -> {
                    if (number < 1 || number > ledger.loads().size()) {
                        throw new Refusal(pipeline.single().name() + " has no load " + number
                                + ". 'annals show --loads' lists them.");
                    }
                    return !ledger.isRetracted(ledger.loads().get(number - 1));
                },
                (ledger, epoch) -> Entry.trace(
                        Entry.Kind.RETRACTION, new Origin(epoch, number, SOURCE, 0, 0, ledger.nextRecordingTime())));
    }

    public void changes(Key key, long time, @Nullable Consumer<Upsert> planned) {
        String what = "the changes of "
                + pipeline.single().definition().freshLayout().describe(key) + " at " + Display.time(time);
        retract(
                what,
                planned,
                ledger -> hasChanges(ledger, key, time),
                (ledger, epoch) -> Entry.of(
                        Entry.Kind.RETRACTION,
                        new Origin(epoch, 0, SOURCE, 0, 0, ledger.nextRecordingTime()),
                        time,
                        ledger.layout().rowOf(key)));
    }

    private void retract(
            String what,
            @Nullable Consumer<Upsert> planned,
            Predicate<Ledger> stillCounts,
            BiFunction<Ledger, Long, Entry> retraction) {
        String table = pipeline.single().name();
        Tables.open(pipeline.catalog(), pipeline.single().definition()).close();
        try (Amendment amendment = new Amendment(engine, pipeline, listener, planned)) {
            boolean needed = stillCounts.test(amendment.ledger());
            long epoch = needed || amendment.needsMending() ? amendment.begin(courtesy) : 0;
            if (!needed) {
                listener.say(table + ": " + what + " had been retracted before.");
                return;
            }
            List<Entry> entries =
                    List.of(retraction.apply(amendment.ledger(), epoch).withNote("retracted"));
            ReplayJob.Result result = amendment.workOut(SOURCE, entries, null);
            amendment.commit(entries, result);
            String effect = result.tally.differences() == 0 ? "no version changes." : Rebuild.describe(result.tally);
            listener.say(table + (amendment.isDryRun() ? ", dry run without " : ", retracted ") + what + ": " + effect);
        }
    }

    /** Whether any of the key's changes at that time still counts. Refuses if there never was one. */
    private boolean hasChanges(Ledger ledger, Key key, long time) {
        List<Entry> found = new ArrayList<>();
        try (Tables tables = Tables.open(pipeline.catalog(), pipeline.single().definition())) {
            tables.scanJournal().readAt(time, entry -> {
                if (entry.kind().isChange()
                        && ledger.layout().keyOf(requireNonNull(entry.row())).equals(key)) {
                    found.add(entry);
                }
            });
        }
        if (found.isEmpty()) {
            throw new Refusal(ledger.layout().describe(key) + " has no change at " + Display.time(time)
                    + ". Give the exact time that the change has."
                    + ledger.extractAt(time)
                            .map(extract -> " An extract is retracted whole: --load " + extract.number() + ".")
                            .orElse(""));
        }
        return found.stream().anyMatch(entry -> ledger.counts(entry, key));
    }
}
