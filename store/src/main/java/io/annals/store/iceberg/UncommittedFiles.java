package io.annals.store.iceberg;

import io.annals.core.erasure.ColumnErasures;
import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.JournalEntry;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableRole;
import io.annals.store.catalog.TableSummary;
import io.annals.store.commit.Prepared;
import io.annals.store.data.DataFileJson;
import io.annals.store.data.Leftovers;
import io.annals.store.data.Listing;
import io.annals.store.data.TableData;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.store.journal.JournalRows;
import io.annals.store.journal.JournalScan;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.Tasks;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The files that a subtask has sent to the committer in an epoch, and does not know to be committed. See {@link HistoryStore#deleteIfErased}. */
public record UncommittedFiles(IcebergStore store, long epoch, List<Prepared> parts, boolean sink) {
    private static final Logger LOG = LoggerFactory.getLogger(UncommittedFiles.class);

    /** Tells whether a row of a journal's file that was never committed may hold what has been erased or migrated away since, or has expired. */
    public static Predicate<byte[]> erasedRows(StoreSnapshot tables) {
        JournalScan journal = tables.scanJournal();
        JournalRows rows = new JournalRows(tables.tableSchema());
        Erasures keys = journal.erasures();
        ControlEntries control = journal.controlEntries();
        ColumnErasures columns = ColumnErasures.of(control);
        long migratedIn = tables.journal().number(StoredProperties.MIGRATED);
        return row -> {
            JournalEntry entry = rows.entry(row);
            byte[] values = entry.row();
            return entry.origin().epoch() < migratedIn
                    || (!(entry instanceof ControlEntry) && JournalRows.time(row) <= control.cutOff())
                    || (values != null
                            && (keys.covers(rows.key(row))
                                    || columns.matches(values)
                                    || columns.dependsOnEarlier(values)))
                    || (entry instanceof Decoded.Reject && !columns.isEmpty());
        };
    }

    /** Without an erasure the files stay, since a restore reads them to learn which keys its state has wrong. */
    void deleteIfErased() {
        try {
            // An erasure that is under way deletes manifests that this may be reading.
            Tasks.range(parts.isEmpty() ? 0 : 1).retry(2).run(once -> deleteIfFenced());
        } catch (RuntimeException e) {
            LOG.warn(
                    "Uncommitted files of {} may be left. If a key was erased just now, erase it again",
                    store.name(),
                    e);
        }
    }

    /** Until the history has a later epoch, a commit may still succeed, and an erasure has yet to search for files. */
    private void deleteIfFenced() {
        try (IcebergSnapshot now = store.asStored().find()) {
            TableSummary history = now == null ? null : now.history().orElse(null);
            if (now != null && history != null && history.stamp().epoch() > epoch) {
                // A command that is still at work may be an erasure that has not journaled its keys yet.
                HeartbeatRecord writer =
                        now.writers(WriterProcess.LOCAL).current().orElse(null);
                try (IcebergSnapshot later = store.asStored().open()) {
                    deleteIfErased(later, writer != null && writer.role() == HeartbeatRecord.Role.COMMAND);
                }
            }
        }
    }

    private void deleteIfErased(IcebergSnapshot now, boolean mayBeErasing) {
        Table entriesTable = now.table(TableRole.JOURNAL);
        Table history = now.table(TableRole.HISTORY);
        JournalScan journal = now.scanJournal();
        if (!mayBeErasing
                && !journal.hasErasureAfter(epoch)
                && now.journal().number(StoredProperties.MIGRATED) <= epoch
                && !journal.controlEntries().hasExpiryAfter(epoch)) {
            return;
        }
        Predicate<byte[]> erased = erasedRows(now);
        List<DataFile> entries = unused(entriesTable, part -> part.written().journalFiles().stream());
        entries.removeIf(file -> sink && !holdsAny(now, file, erased));
        entries.addAll(unused(entriesTable, part -> part.journalRewrite().added().stream()));
        Leftovers.delete(entriesTable, entries);

        Function<Prepared, Stream<String>> versions =
                part -> Stream.concat(part.written().historyFiles().stream(), part.historyRewrite().added().stream());
        Leftovers.delete(history, unused(history, versions));
        Leftovers.delete(history, parts.stream().flatMap(part -> part.written().removalsFiles().stream()));
    }

    /** A part may have been committed just before the claim, so the table decides which of its files are unused. */
    private List<DataFile> unused(Table table, Function<Prepared, Stream<String>> files) {
        Map<String, DataFile> unused = new LinkedHashMap<>();
        DataFileJson.read(table, parts.stream().flatMap(files).toList())
                .forEach(file -> unused.put(file.location(), file));
        Set<ManifestFile> manifests = new HashSet<>();
        if (!unused.isEmpty()) {
            table.snapshots().forEach(snapshot -> manifests.addAll(snapshot.dataManifests(table.io())));
        }
        manifests.forEach(manifest -> Listing.inManifest(table, manifest, used -> unused.remove(used.location())));
        return new ArrayList<>(unused.values());
    }

    private static boolean holdsAny(IcebergSnapshot tables, DataFile file, Predicate<byte[]> erased) {
        TableData journal = tables.target().journal();
        return journal.anyMissing(List.of(file)).isEmpty() && journal.anyMatch(file, List.of(), erased);
    }
}
