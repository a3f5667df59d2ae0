package io.annals.job.action;

import static java.util.Objects.requireNonNull;

import io.annals.core.Clock;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.replay.ReplayCounts;
import io.annals.core.row.Display;
import io.annals.core.row.Key;
import io.annals.core.row.KeyCollector;
import io.annals.core.row.KeySelection;
import io.annals.job.batch.ReplayResult;
import io.annals.store.journal.JournalScan;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Takes back a load, or a key's changes at one instant, by an entry in the journal. */
public record RetractAction(ActionContext context, Target target) implements Amendment {
    private static final String SOURCE = "retract";

    /** What is taken back. */
    public sealed interface Target {}

    /** A whole load. */
    public record OfLoad(int number) implements Target {}

    /** A key's changes at one instant. */
    public record OfKey(Key key, long time) implements Target {}

    public void run(WriteMode mode) {
        context.pipeline().locateSingle().open().close();
        new AmendmentRunner(context, this, mode).run();
    }

    @Override
    public String command() {
        return "retraction";
    }

    @Override
    public Draft draft(Journal before) {
        JournalScan journal = requireNonNull(before.journal());
        ControlEntries control = before.control();
        int load = target instanceof OfLoad of ? of.number : 0;
        Origin origin = new Origin(before.epoch(), load, SOURCE, 0, 0, control.nextRecordingTime(Clock.SYSTEM));
        if (!(target instanceof OfKey of ? stillCounts(of, journal, control) : stillCounts(load, control))) {
            String note = tableName() + ": " + what() + " had been retracted before.";
            return new Draft(List.of(), null, KeySelection.ALL, List.of(note));
        }
        ControlEntry retraction = target instanceof OfKey of
                ? new ControlEntry.KeyRetraction(origin, control.tableSchema().rowOf(of.key), of.time)
                : new ControlEntry.LoadRetraction(origin);
        List<ControlEntry> entries = List.of(retraction);
        KeyCollector keys = new KeyCollector(LoadDrafts.MAX_LISTED_KEYS);
        journal.keysTouchedAfter(before.epoch() - 1, control.with(entries), keys);
        return new Draft(entries, null, keys.selection(), List.of());
    }

    @Override
    public List<? extends ControlEntry> check(Journal before, Draft draft, ReplayResult result) {
        return draft.entries();
    }

    @Override
    public Map<String, ?> nothingDone() {
        return new ReplayCounts().figures();
    }

    @Override
    public void summarize(Journal before, Draft draft, ReplayResult result, WriteMode mode) {
        ReplayCounts counts = result.counts();
        context.say(tableName() + (mode instanceof WriteMode.DryRun ? ", dry run without " : ", retracted ") + what()
                + ": " + (counts.differences() == 0 ? "no version changes." : counts.describe()));
        if (target instanceof OfLoad load) {
            for (Load later : before.control().readAgainBy(before.control().load(load.number))) {
                context.say("Load " + later.number() + " has read files of load " + load.number
                        + " again, and still counts. To take those back too, retract that load.");
            }
        }
        context.listener().report(tableName(), counts.figures());
    }

    private String tableName() {
        return context.pipeline().single().name();
    }

    private String what() {
        if (target instanceof OfKey of) {
            String key = context.pipeline().locateSingle().tableSchema().describe(of.key);
            return "the changes of " + key + " at " + Display.time(of.time);
        }
        return "load " + ((OfLoad) target).number;
    }

    private boolean stillCounts(int load, ControlEntries control) {
        if (load < 1 || load > control.loads().size()) {
            throw new UserException(tableName() + " has no load " + load + ". 'annals show --loads' lists them.");
        }
        return !control.isRetracted(control.load(load));
    }

    /** Whether any of the key's changes at that time still counts. Refuses if there never was one. */
    private static boolean stillCounts(OfKey of, JournalScan journal, ControlEntries control) {
        List<ChangeEntry> found = new ArrayList<>();
        journal.forKeys(new KeySelection.Listed(Set.of(of.key))).readAll((key, entry) -> {
            if (entry instanceof ChangeEntry change && !change.kind().isExtracted() && change.time() == of.time) {
                found.add(change);
            }
        });
        if (found.isEmpty()) {
            String hint = control.extracts().stream()
                    .filter(extract ->
                            extract.time() == of.time && extract.scope().contains(of.key))
                    .findAny()
                    .map(extract -> " An extract is retracted whole: --load " + extract.number() + ".")
                    .orElse("");
            throw new UserException(control.tableSchema().describe(of.key) + " has no change at "
                    + Display.time(of.time) + ". Give the exact time that the change has." + hint);
        }
        return found.stream().anyMatch(entry -> control.counts(entry, of.key));
    }
}
