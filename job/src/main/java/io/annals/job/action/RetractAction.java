package io.annals.job.action;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.core.UserException;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.Display;
import io.annals.core.row.Key;
import io.annals.job.batch.ControlEntries;
import io.annals.job.batch.ReplayJob;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.stream.Upsert;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Takes back a load, or a key's changes at one instant, by an entry in the journal. */
public record RetractAction(Engine engine, Pipeline pipeline, ProgressListener listener, TakeoverPolicy takeover) {
    private static final String SOURCE = "retract";

    public void load(int number, @Nullable Consumer<Upsert> planned) {
        retract(
                "load " + number,
                planned,
                control -> {
                    if (number < 1 || number > control.loads().size()) {
                        throw new UserException(pipeline.single().name() + " has no load " + number
                                + ". 'annals show --loads' lists them.");
                    }
                    return !control.isRetracted(control.loads().get(number - 1));
                },
                (control, epoch) -> JournalEntry.trace(
                        JournalEntry.Kind.RETRACTION,
                        new Origin(epoch, number, SOURCE, 0, 0, control.nextRecordingTime())));
    }

    public void changes(Key key, long time, @Nullable Consumer<Upsert> planned) {
        String what = "the changes of "
                + pipeline.single().definition().initialSchema().describe(key) + " at " + Display.time(time);
        retract(
                what,
                planned,
                control -> hasChanges(control, key, time),
                (control, epoch) -> JournalEntry.of(
                        JournalEntry.Kind.RETRACTION,
                        new Origin(epoch, 0, SOURCE, 0, 0, control.nextRecordingTime()),
                        time,
                        control.tableSchema().rowOf(key)));
    }

    private void retract(
            String what,
            @Nullable Consumer<Upsert> planned,
            Predicate<ControlEntries> stillCounts,
            BiFunction<ControlEntries, Long, JournalEntry> retraction) {
        String table = pipeline.single().name();
        HistoryTables.open(pipeline.catalog(), pipeline.single().definition()).close();
        try (Amendment amendment = new Amendment(engine, pipeline, listener, planned)) {
            boolean needed = stillCounts.test(amendment.control());
            long epoch = needed || amendment.needsRepair() ? amendment.begin(takeover) : 0;
            if (!needed) {
                listener.say(table + ": " + what + " had been retracted before.");
                return;
            }
            List<JournalEntry> entries =
                    List.of(retraction.apply(amendment.control(), epoch).withNote("retracted"));
            ReplayJob.Result result = amendment.workOut(SOURCE, entries, null);
            amendment.commit(entries, result);
            String effect =
                    result.counts.differences() == 0 ? "no version changes." : RebuildAction.describe(result.counts);
            listener.say(table + (amendment.isDryRun() ? ", dry run without " : ", retracted ") + what + ": " + effect);
        }
    }

    /** Whether any of the key's changes at that time still counts. Refuses if there never was one. */
    private boolean hasChanges(ControlEntries control, Key key, long time) {
        List<JournalEntry> found = new ArrayList<>();
        try (HistoryTables tables =
                HistoryTables.open(pipeline.catalog(), pipeline.single().definition())) {
            tables.scanJournal().readAt(time, entry -> {
                if (entry.kind().isChange()
                        && control.tableSchema()
                                .keyOf(requireNonNull(entry.row()))
                                .equals(key)) {
                    found.add(entry);
                }
            });
        }
        if (found.isEmpty()) {
            throw new UserException(control.tableSchema().describe(key) + " has no change at " + Display.time(time)
                    + ". Give the exact time that the change has."
                    + control.extractAt(time)
                            .map(extract -> " An extract is retracted whole: --load " + extract.number() + ".")
                            .orElse(""));
        }
        return found.stream().anyMatch(entry -> control.counts(entry, key));
    }
}
