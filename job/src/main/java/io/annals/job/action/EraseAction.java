package io.annals.job.action;

import static java.util.stream.Collectors.joining;

import io.annals.core.Clock;
import io.annals.core.Words;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Erasures;
import io.annals.core.journal.Tag;
import io.annals.core.row.Key;
import io.annals.core.row.KeySelection;
import io.annals.job.embedded.LocalState;
import io.annals.job.embedded.ScratchFolder;
import io.annals.store.StoreSnapshot;
import io.annals.store.data.KeyGroups;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.iceberg.IcebergSnapshot;
import io.annals.store.journal.JournalScan;
import io.annals.store.rewrite.KeyErasure;
import io.annals.store.rewrite.Purge;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;

/** Removes keys from a history, its journal and their files, for good. Run again, it finishes what a crash left. */
public record EraseAction(ActionContext context, Set<Key> keys) {
    private static final int MAX_NAMED = 10;
    private static final Pattern GUARDED = Pattern.compile("='\\s*[=+@-]");

    /** What there is of the keys, in words. */
    public String extent() {
        try (StoreSnapshot tables = context.pipeline().locateSingle().open()) {
            KeySelection wanted = new KeySelection.Listed(keys);
            Set<Key> found = new HashSet<>();
            AtomicLong entries = new AtomicLong();
            AtomicLong versions = new AtomicLong();
            tables.scanJournal().forKeys(wanted).readAll((key, entry) -> {
                found.add(key);
                entries.incrementAndGet();
            });
            tables.scanHistory(wanted, KeyGroups.ALL).readAll(stored -> versions.incrementAndGet());
            nameMissed(tables, found, tables.scanJournal().erasures());
            return tables.name() + " has " + Words.count(versions.get(), "version") + " and "
                    + Words.count(entries.get(), "journal entry", "journal entries") + " of "
                    + named(tables, found.size());
        }
    }

    public void run() {
        try (IcebergSnapshot tables = context.pipeline().locateSingle().open()) {
            Purge.checkAllowed(tables);
            context.listener().progress("erase: working");
            KeyErasure erasure = new KeyErasure(tables.tableSchema(), keys);
            erasure.prepare(tables);
            try (CommandSession session = begin(erasure)) {
                erase(session, erasure);
            }
        }
    }

    private CommandSession begin(KeyErasure erasure) {
        try {
            return CommandSession.begin(context, "erase", context.pipeline().locateSingle()::open);
        } catch (RuntimeException e) {
            erasure.discard();
            throw e;
        }
    }

    private void erase(CommandSession session, KeyErasure erasure) {
        Clock clock = context.process().clock();
        long claimedAt = clock.millis();
        session.repairIfNeeded();
        StoreSnapshot tables = session.writer().snapshot();
        JournalScan journal = tables.scanJournal();
        Erasures earlier = journal.erasures();
        ControlEntries control = journal.controlEntries();
        KeyErasure.Found found = erasure.commit(session.writer(), control, earlier, clock);
        List<String> left = new ArrayList<>();
        if (!found.sharedPaths().isEmpty()) {
            left.add("Paths that spell an erased key, of files that have other keys too, in these loads: "
                    + found.sharedPaths().stream().map(String::valueOf).collect(joining(", ")) + ".");
        }
        LocalState.forget(context.pipeline())
                .forEach(folder -> left.add(
                        "The checkpoints in " + folder + ", unless a job is running there, which soon replaces them."));
        ScratchFolder.parents(context.pipeline().flink()).stream()
                .flatMap(parent -> ScratchFolder.sweep(parent).stream())
                .forEach(folder -> left.add("Temporary files in " + folder + ", which a running Flink may be using."));
        left.addAll(Purge.run(session.writer(), claimedAt));
        if (context.takeover() == TakeoverPolicy.REPLACE) {
            left.add("Files that the replaced writer may still be writing. Erase again once it has ended.");
        }
        nameMissed(tables, found.keys(), earlier);
        long before = keys.stream().filter(earlier::covers).count();
        String done = "erased " + named(tables, found.keys().size()) + " (journal entries: "
                + Words.number(found.entries()) + ")";
        if (found.entries() == 0 && before == 0) {
            done = keys.size() == 1
                    ? "found nothing of " + named(tables, 0) + ", so check the key's spelling"
                    : "found nothing of any of the keys, so check their spelling";
        }
        List<String> outOfReach = outOfReach(session.writer().snapshot(), left);
        Map<String, ?> figures = Map.ofEntries(
                Map.entry("keys_given", (long) keys.size()),
                Map.entry("keys_found", (long) found.keys().size()),
                Map.entry("keys_erased_before", before),
                Map.entry("journal_entries", found.entries()),
                Map.entry("out_of_reach", outOfReach));
        context.listener().report(tables.name(), figures);
        String again = keys.size() > 1 && before > 0 ? " " + Words.number(before) + " had been erased before." : "";
        context.say(tables.name() + ": " + done + "." + again + " From now on "
                + (keys.size() == 1 ? "its records" : "the records of all given keys")
                + " are left out." + describeTags(control) + "\nOut of reach:\n- "
                + String.join("\n- ", outOfReach));
    }

    private static String describeTags(ControlEntries control) {
        return control.tags().isEmpty()
                ? ""
                : control.tags().stream()
                        .map(Tag::name)
                        .collect(joining(", ", "\nThe erasure reaches these tags too: ", "."));
    }

    /** A key of a list that is spelled otherwise than in the table would leave a person there unnoticed. */
    private void nameMissed(StoreSnapshot tables, Set<Key> found, Erasures earlier) {
        List<Key> missed = keys.stream()
                .filter(key -> !found.contains(key) && !earlier.covers(key))
                .sorted()
                .toList();
        if (missed.stream().map(tables.tableSchema()::describe).anyMatch(GUARDED.asPredicate())) {
            context.say(
                    "Warning: a key that was not found starts with an apostrophe. If it is from a CSV file of Annals', export it with --exact.");
        }
        if (keys.size() > 1 && !missed.isEmpty()) {
            String some = missed.stream()
                    .limit(MAX_NAMED)
                    .map(key -> "'" + tables.tableSchema().describe(key) + "'")
                    .collect(joining(", "));
            context.say("Warning: the table has nothing of " + Words.number(missed.size())
                    + " of the keys. Check their spelling, spaces included: " + some
                    + (missed.size() > MAX_NAMED ? ", and more." : "."));
        }
    }

    private String named(StoreSnapshot tables, long found) {
        return keys.size() == 1
                ? tables.tableSchema().describe(keys.iterator().next())
                : "the " + Words.count(found, "key that was", "keys that were") + " found, of "
                        + Words.number(keys.size()) + " given";
    }

    private static List<String> outOfReach(StoreSnapshot tables, List<String> ofTables) {
        List<String> places = new ArrayList<>(ofTables);
        AtomicLong unreadable = new AtomicLong();
        tables.scanJournal().readRejects(reject -> unreadable.addAndGet(reject.row() == null ? 1 : 0));
        if (unreadable.get() > 0) {
            places.add("Rejects whose key was unreadable: " + unreadable + ". 'annals show --rejects' lists them.");
        }
        Set<String> topics = tables.topicIds().keySet();
        String kafka = "Kafka (" + String.join(", ", topics) + "), and any files that were loaded.";
        places.add(topics.isEmpty() ? "The files that were loaded." : kafka);
        places.add(
                "Savepoints and checkpoints from before now. A job that starts from one drops what was erased, but the files keep it.");
        places.add("Logs, backups, and old versions that an object store keeps.");
        return places;
    }
}
