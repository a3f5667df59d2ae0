package io.annals.job.action;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.erasure.KeyFiles;
import io.annals.connectors.iceberg.erasure.Purge;
import io.annals.connectors.iceberg.journal.JournalWriter;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.Key;
import io.annals.job.batch.ControlEntries;
import io.annals.job.embedded.LocalState;
import io.annals.job.embedded.ScratchFolder;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.Pipeline;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** Removes a key from a history, its journal and their files, for good. Run again, it finishes what a crash left. */
public record EraseAction(Pipeline pipeline, Key key, ProgressListener listener) {
    private static final String SOURCE = "erase";

    /** What there is of the key, in words. */
    public String extent(HistoryTables tables, long versions) {
        return String.format(
                Locale.ROOT,
                "%s has %,d versions and %,d journal entries of %s",
                tables.name(),
                versions,
                new KeyFiles(tables, key).journalEntries(),
                tables.tableSchema().describe(key));
    }

    /** The engine is only asked for if the history must first catch up with its journal. */
    public void run(Supplier<Engine> engine, TakeoverPolicy takeover) {
        try (WriterSession claim = WriterSession.open(pipeline, pipeline.single())) {
            HistoryTables tables = claim.tables();
            Purge.checkAllowed(tables);
            claim.take(takeover, listener);
            long claimedAt = System.currentTimeMillis();
            if (tables.isHistoryBehind() || tables.isRetracked()) {
                new RebuildAction(engine.get(), pipeline, listener).reconcile(List.of(tables), null);
            }
            listener.progress("erase: working");
            ControlEntries control = ControlEntries.read(tables.scanJournal(), tables.tableSchema());
            KeyFiles files = new KeyFiles(tables, key);
            long entries = files.journalEntries();
            boolean again = control.erasures().covers(key);
            try (JournalWriter writer = new JournalWriter(tables.target())) {
                if (!again) {
                    writer.write(control.erasures()
                            .entry(key, new Origin(tables.epoch(), 0, SOURCE, 0, 0, control.nextRecordingTime())));
                }
                new TableCommit(tables, 0).commitErasure(writer.finish(), files);
            }
            List<String> left = new ArrayList<>();
            LocalState.forget(pipeline).forEach(folder -> left.add("The checkpoints in " + folder + "."));
            ScratchFolder.parents(pipeline.flink()).stream()
                    .flatMap(parent -> ScratchFolder.sweep(parent).stream())
                    .forEach(folder ->
                            left.add("Temporary files in " + folder + ", which a running Flink may be using."));
            left.addAll(Purge.run(tables, claimedAt));
            if (takeover == TakeoverPolicy.TAKE_OVER) {
                left.add("Files that the replaced writer may still be writing. Erase again once it has ended.");
            }
            String named = tables.tableSchema().describe(key);
            String done = entries == 0 && !again
                    ? "found nothing of " + named + ", so check the key's spelling"
                    : String.format(Locale.ROOT, "erased %s (journal entries: %,d)", named, entries);
            listener.say(tables.name() + ": " + done + ". From now on its records are left out.\nOut of reach:\n- "
                    + String.join("\n- ", outOfReach(tables, left)));
        }
    }

    private List<String> outOfReach(HistoryTables tables, List<String> ofTables) {
        List<String> places = new ArrayList<>(ofTables);
        AtomicLong unreadable = new AtomicLong();
        tables.scanJournal()
                .readNoted(
                        Set.of(JournalEntry.Kind.REJECT), reject -> unreadable.addAndGet(reject.row() == null ? 1 : 0));
        if (unreadable.get() > 0) {
            places.add("Rejects whose key was unreadable: " + unreadable + ". 'annals show --rejects' lists them.");
        }
        Set<String> topics = tables.topicIds().keySet();
        places.add(
                topics.isEmpty()
                        ? "The files that were loaded."
                        : "Kafka (" + String.join(", ", topics) + "), and any files that were loaded.");
        places.add(
                "Savepoints, and checkpoints in execution.checkpointing.dir. No job can start from them now, so delete them.");
        places.add("Logs, backups, and old versions that an object store keeps.");
        return places;
    }
}
