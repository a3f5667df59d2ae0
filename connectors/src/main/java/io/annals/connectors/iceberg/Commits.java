package io.annals.connectors.iceberg;

import io.annals.connectors.Json;
import io.annals.connectors.Refusal;
import io.annals.connectors.rows.Layout;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;

/** The one way by which content reaches a history and its journal. The journal always commits first. */
public final class Commits {
    /** The files that a batch job read are no longer the table's, so the positions that it found are void. */
    public static final class Compacted extends Refusal {
        Compacted(String table) {
            super("Another engine keeps compacting " + table + ". Pause that, and run 'annals rebuild'.");
        }
    }

    private final LiveTable journal;
    private final LiveTable history;
    private final Resolver resolver;
    private final Layout layout;
    private final String run = UUID.randomUUID().toString();
    private Stamp journalStamp;
    private Stamp historyStamp;

    /** The share is that of the heap which may hold identifiers. */
    public Commits(Tables tables, double share) {
        journal = new LiveTable(tables.journal(), tables.name());
        history = new LiveTable(tables.history(), tables.name());
        layout = tables.layout();
        resolver = new Resolver(history, layout, (long) (Runtime.getRuntime().maxMemory() * share));
        journalStamp = Tables.stamp(tables.journal());
        historyStamp = Tables.stamp(tables.history());
    }

    /** Commits a checkpoint, or whichever half of it has not landed yet. */
    synchronized void commit(Commit commit) {
        Written written = commit.written();
        Map<String, String> properties = new HashMap<>();
        if (!written.rounds().isEmpty()) {
            properties.put(StoredSettings.CONTENT, content(commit.stamp()));
        }
        Map<String, String> forHistory = Map.copyOf(properties);
        properties.put(
                StoredSettings.OFFSETS, commit.before().after(commit).offsets().json());
        append(commit.before().journal(), commit.stamp(), properties, written);
        if (!written.rounds().isEmpty()) {
            history.commit(commit.before().history(), commit.stamp(), forHistory, () -> resolve(written));
        }
        historyStamp = commit.before().after(commit).history();
    }

    /** Commits a batch job's entries. From here on the history is behind, until {@link #commitHistory}. */
    public synchronized void commitJournal(Written written) {
        Stamp stamp = journalStamp.next(run);
        append(journalStamp, stamp, Map.of(StoredSettings.CONTENT, content(stamp)), written);
    }

    /** Commits a batch job's difference: its files, and the positions to delete in each file of its scan. */
    public synchronized void commitHistory(Written written, HistoryScan scan, Map<Integer, BitSet> positions) {
        Map<String, String> properties = new HashMap<>();
        properties.put(StoredSettings.TRACKING, Json.write(layout.tracking()));
        String content = journal.table().properties().get(StoredSettings.CONTENT);
        if (content != null) {
            properties.put(StoredSettings.CONTENT, content);
        }
        Stamp stamp = nextHistoryStamp();
        history.commit(historyStamp, stamp, properties, () -> {
            Delta delta = resolve(written);
            positions.forEach((index, dead) -> {
                LiveFile file = history.files().get(scan.location(index));
                if (file == null) {
                    throw new Compacted(history.name());
                }
                delta.dying(file).or(dead);
                delta.dying(file).andNot(file.dead());
            });
            return delta;
        });
        historyStamp = stamp;
    }

    /** Commits both tables without a key, and the entry that says so. The history must not be behind. */
    public synchronized void commitErasure(Written written, KeyFiles key) {
        Stamp stamp = journalStamp.next(run);
        Map<String, String> properties = Map.of(StoredSettings.CONTENT, content(stamp));
        journal.commit(
                journalStamp,
                stamp,
                properties,
                () -> key.withoutKeyInJournal(journal).add(Written.files(journal.table(), written.journalFiles())));
        journalStamp = stamp;
        Stamp next = nextHistoryStamp();
        history.commit(historyStamp, next, properties, () -> key.withoutKeyInHistory(history));
        historyStamp = next;
    }

    /** The lineage that the tables will have after the next {@link #commitHistory}, for state built with it. */
    public synchronized Lineage lineageAfterHistory(Tables tables) {
        return new Lineage(Lineage.of(tables).tables(), journalStamp, nextHistoryStamp(), tables.offsets());
    }

    private Stamp nextHistoryStamp() {
        return new Stamp(journalStamp.epoch(), run, Math.max(journalStamp.number(), historyStamp.number() + 1));
    }

    synchronized long epoch() {
        return journalStamp.epoch();
    }

    LiveTable journal() {
        return journal;
    }

    LiveTable history() {
        return history;
    }

    Resolver resolver() {
        return resolver;
    }

    /** Refuses if another writer has committed since this one last did. */
    synchronized void checkStillWriter(LiveTable of, TableMetadata base) {
        if (!Stamp.of(base.properties()).equals(of == journal ? journalStamp : historyStamp)) {
            throw GuardedCommit.takenOver(of.name());
        }
    }

    private void append(Stamp after, Stamp stamp, Map<String, String> properties, Written written) {
        Table table = journal.table();
        Map<String, String> all = new HashMap<>(properties);
        if (written.format() > StoredSettings.format(table)) {
            all.put(StoredSettings.FORMAT, Integer.toString(written.format()));
        }
        journal.commit(after, stamp, all, () -> new Delta(table).add(existing(table, written.journalFiles())));
        journalStamp = stamp;
    }

    private Delta resolve(Written written) {
        existing(
                history.table(),
                written.rounds().stream()
                        .flatMap(round -> round.files().stream())
                        .toList());
        return resolver.resolve(history.files(), written.rounds());
    }

    /** Files wait in a savepoint for any length of time, and to the removal of orphans they look unused. */
    private List<DataFile> existing(Table table, List<String> json) {
        List<DataFile> files = Written.files(table, json);
        files.parallelStream()
                .filter(file -> !table.io().newInputFile(file.location()).exists())
                .findAny()
                .ifPresent(file -> {
                    throw new Refusal(file.location() + " was written for " + history.name() + ", but has been deleted"
                            + " before its commit, perhaps as an orphan. " + Lineage.WAY_OUT);
                });
        return files;
    }

    private static String content(Stamp stamp) {
        return stamp.epoch() + "." + stamp.number();
    }
}
