package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.connectors.iceberg.data.Delta;
import io.annals.connectors.iceberg.data.LiveFile;
import io.annals.connectors.iceberg.erasure.KeyFiles;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.lookup.PositionResolver;
import io.annals.core.Json;
import io.annals.core.UserException;
import io.annals.core.row.TableSchema;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;

/** The one way by which content reaches a history and its journal. The journal always commits first. */
public final class TableCommit {
    /** The files that a batch job read are no longer the table's, so the positions that it found are void. */
    public static final class Compacted extends UserException {
        Compacted(String table) {
            super("Another engine keeps compacting " + table + ". Pause that, and run 'annals rebuild'.");
        }
    }

    private final LiveTable journal;
    private final LiveTable history;
    private final PositionResolver resolver;
    private final TableSchema tableSchema;
    private final String run = UUID.randomUUID().toString();
    private CommitStamp journalStamp;
    private CommitStamp historyStamp;

    /** The share is that of the heap which may hold identifiers. */
    public TableCommit(HistoryTables tables, double share) {
        journal = new LiveTable(tables.journal(), tables.name());
        history = new LiveTable(tables.history(), tables.name());
        tableSchema = tables.tableSchema();
        resolver = new PositionResolver(
                history, tableSchema, (long) (Runtime.getRuntime().maxMemory() * share));
        journalStamp = HistoryTables.stamp(tables.journal());
        historyStamp = HistoryTables.stamp(tables.history());
    }

    /** Commits a checkpoint, or whichever half of it has not landed yet. */
    synchronized void commit(Committable commit) {
        WriteResult written = commit.written();
        Map<String, String> properties = new HashMap<>();
        if (!written.rounds().isEmpty()) {
            properties.put(StoredProperties.CONTENT, content(commit.stamp()));
        }
        Map<String, String> forHistory = Map.copyOf(properties);
        properties.put(
                StoredProperties.OFFSETS,
                commit.before().after(commit).offsets().json());
        append(commit.before().journal(), commit.stamp(), properties, written);
        if (!written.rounds().isEmpty()) {
            history.commit(commit.before().history(), commit.stamp(), forHistory, () -> resolve(written));
        }
        historyStamp = commit.before().after(commit).history();
    }

    /** Commits a batch job's entries. From here on the history is behind, until {@link #commitHistory}. */
    public synchronized void commitJournal(WriteResult written) {
        CommitStamp stamp = journalStamp.next(run);
        append(journalStamp, stamp, Map.of(StoredProperties.CONTENT, content(stamp)), written);
    }

    /** Commits a batch job's difference: its files, and the positions to delete in each file of its scan. */
    public synchronized void commitHistory(WriteResult written, HistoryScan scan, Map<Integer, BitSet> positions) {
        Map<String, String> properties = new HashMap<>();
        properties.put(StoredProperties.TRACKING, Json.write(tableSchema.tracking()));
        String content = journal.table().properties().get(StoredProperties.CONTENT);
        if (content != null) {
            properties.put(StoredProperties.CONTENT, content);
        }
        CommitStamp stamp = nextHistoryStamp();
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
    public synchronized void commitErasure(WriteResult written, KeyFiles key) {
        CommitStamp stamp = journalStamp.next(run);
        Map<String, String> properties = Map.of(StoredProperties.CONTENT, content(stamp));
        journal.commit(
                journalStamp,
                stamp,
                properties,
                () -> key.withoutKeyInJournal(journal).add(WriteResult.files(journal.table(), written.journalFiles())));
        journalStamp = stamp;
        CommitStamp next = nextHistoryStamp();
        history.commit(historyStamp, next, properties, () -> key.withoutKeyInHistory(history));
        historyStamp = next;
    }

    /** The lineage that the tables will have after the next {@link #commitHistory}, for state built with it. */
    public synchronized CommitPosition lineageAfterHistory(HistoryTables tables) {
        return new CommitPosition(
                CommitPosition.of(tables).tables(), journalStamp, nextHistoryStamp(), tables.offsets());
    }

    private CommitStamp nextHistoryStamp() {
        return new CommitStamp(journalStamp.epoch(), run, Math.max(journalStamp.number(), historyStamp.number() + 1));
    }

    public synchronized long epoch() {
        return journalStamp.epoch();
    }

    public LiveTable journal() {
        return journal;
    }

    public LiveTable history() {
        return history;
    }

    public PositionResolver resolver() {
        return resolver;
    }

    /** Refuses if another writer has committed since this one last did. */
    public synchronized void checkStillWriter(LiveTable of, TableMetadata base) {
        if (!CommitStamp.of(base.properties()).equals(of == journal ? journalStamp : historyStamp)) {
            throw GuardedCommit.takenOver(of.name());
        }
    }

    private void append(CommitStamp after, CommitStamp stamp, Map<String, String> properties, WriteResult written) {
        Table table = journal.table();
        Map<String, String> all = new HashMap<>(properties);
        if (written.format() > StoredProperties.format(table)) {
            all.put(StoredProperties.FORMAT, Integer.toString(written.format()));
        }
        journal.commit(after, stamp, all, () -> new Delta(table).add(existing(table, written.journalFiles())));
        journalStamp = stamp;
    }

    private Delta resolve(WriteResult written) {
        existing(
                history.table(),
                written.rounds().stream()
                        .flatMap(round -> round.files().stream())
                        .toList());
        return resolver.resolve(history.files(), written.rounds());
    }

    /** Files wait in a savepoint for any length of time, and to the removal of orphans they look unused. */
    private List<DataFile> existing(Table table, List<String> json) {
        List<DataFile> files = WriteResult.files(table, json);
        files.parallelStream()
                .filter(file -> !table.io().newInputFile(file.location()).exists())
                .findAny()
                .ifPresent(file -> {
                    throw new UserException(
                            file.location() + " was written for " + history.name() + ", but has been deleted"
                                    + " before its commit, perhaps as an orphan. " + CommitPosition.WAY_OUT);
                });
        return files;
    }

    private static String content(CommitStamp stamp) {
        return stamp.epoch() + "." + stamp.number();
    }
}
