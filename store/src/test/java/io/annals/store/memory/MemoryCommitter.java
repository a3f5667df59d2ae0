package io.annals.store.memory;

import static java.util.stream.Collectors.toSet;

import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Erasure;
import io.annals.core.journal.Expiry;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.replay.Thinning;
import io.annals.core.row.Key;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.TableCommitter;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableDefinition;
import io.annals.store.catalog.TableRole;
import io.annals.store.catalog.TakenOverException;
import io.annals.store.commit.Fence;
import io.annals.store.commit.GuardedUpdate;
import io.annals.store.commit.Prepared;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.history.HistoryRows;
import io.annals.store.history.Round;
import io.annals.store.history.RowIdentifier;
import io.annals.store.journal.JournalRows;
import io.annals.store.memory.MemoryStore.Operation;
import io.annals.store.memory.MemoryTables.Metadata;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;

/** Commits to some {@link MemoryTables}. Each commit is one atomic swap, with its guard inside, as in a catalog. */
public final class MemoryCommitter implements TableCommitter {
    private final MemoryStore store;
    private final MemoryTables tables;
    private StoreSnapshot snapshot;

    /** A catalog takes no commit for another table of the same name. */
    private final String uuid;

    MemoryCommitter(MemoryStore store) {
        this.store = store;
        this.tables = store.tables();
        snapshot = store.find();
        if (snapshot == null) {
            throw new TakenOverException(store.name());
        }
        uuid = snapshot.journal().uuid();
    }

    /** As a migration does, or an erasure of columns: replaces the values in all entries, and leaves the history behind. */
    public void rewrite(
            StoreWriter writer,
            TableDefinition migrated,
            UnaryOperator<byte[]> values,
            List<? extends ControlEntry> more) {
        JournalRows before = new JournalRows(snapshot.tableSchema());
        JournalRows after = migrated == null ? before : new JournalRows(migrated.initialSchema());
        GuardedUpdate update = writer.nextJournalUpdate();
        GuardedUpdate.Guard guard = base -> {
            Map<String, String> properties = new HashMap<>(update.guard().check(base));
            if (migrated != null) {
                Stream.of(StoredProperties.MIGRATED, StoredProperties.REPLAY_BEFORE)
                        .forEach(name -> properties.put(name, Long.toString(writer.epoch())));
                tables.define(tables.metadata.get(TableRole.JOURNAL), writer.epoch(), migrated);
            }
            return properties;
        };
        commit(TableRole.JOURNAL, new GuardedUpdate(update.isCommitted(), guard), (files, deleted) -> {
            files.replaceAll(file -> tables.write(
                    TableRole.JOURNAL,
                    tables.files.get(file.location()).rows().stream()
                            .map(before::entry)
                            .map(entry -> after.cells(
                                    entry instanceof ChangeEntry change
                                            ? change.withRow(values.apply(change.row()))
                                            : entry))
                            .toList(),
                    KeyGroups.of(file)));
            files.add(tables.write(
                    TableRole.JOURNAL, more.stream().map(after::cells).toList(), KeyGroups.ALL));
        });
    }

    /** As an expiry does: leaves each key its baseline in the journal, takes the ended versions out of the history, and deletes the unused files. */
    public void expire(StoreWriter writer, Expiry expiry) {
        long cutOff = expiry.cutOff();
        JournalRows rows = new JournalRows(snapshot.tableSchema());
        Thinning thinning = new Thinning(snapshot.scanJournal().controlEntries().with(List.of(expiry)));
        Map<Key, List<ChangeEntry>> byKey = new TreeMap<>();
        snapshot.scanJournal().readAll((key, entry) -> {
            if (entry instanceof ChangeEntry change && Thinning.bearsOn(cutOff, change)) {
                byKey.computeIfAbsent(key, any -> new ArrayList<>()).add(change);
            }
        });
        List<byte[]> added = new ArrayList<>(List.of(rows.cells(expiry)));
        byKey.forEach((key, entries) -> thinning.thin(key, entries).forEach(kept -> added.add(rows.cells(kept))));
        Set<String> earlierFiles = Set.copyOf(tables.files.keySet());
        commit(TableRole.JOURNAL, writer.nextJournalUpdate(), (files, deleted) -> {
            files.replaceAll(file -> tables.write(
                    TableRole.JOURNAL,
                    tables.files.get(file.location()).rows().stream()
                            .filter(row -> !JournalRows.isChange(row) || JournalRows.time(row) > cutOff)
                            .toList(),
                    KeyGroups.of(file)));
            files.add(tables.write(TableRole.JOURNAL, added, null));
        });
        HistoryRows versions = new HistoryRows(snapshot.tableSchema(), HistoryRows.schema(snapshot.tableSchema()));
        commit(
                TableRole.HISTORY,
                writer.nextHistoryUpdate(),
                (files, deleted) -> delete(files, deleted, row -> versions.end(row) <= cutOff));
        purge(earlierFiles, row -> JournalRows.isChange(row) && JournalRows.time(row) <= cutOff);
    }

    /** As a drop does: keeps the erasures and the last job, and removes both tables behind the writer's fence. */
    public void drop(StoreWriter writer) {
        List<Erasure> erasures = new ArrayList<>();
        snapshot.scanJournal().readErasures(erasures::add);
        GuardedUpdate update = writer.nextJournalUpdate();
        store.before().accept(Operation.COMMIT);
        checkNotDropped();
        update.guard().check(tables.metadata.get(TableRole.JOURNAL).summary());
        tables.remains.clear();
        tables.remains.addAll(erasures);
        tables.droppedUnder = HeartbeatRecord.in(snapshot.journal().properties(), StoredProperties.JOB);
        drop();
        tables.onDrop.run();
    }

    private void checkNotDropped() {
        if (tables.metadata.isEmpty()
                || !tables.metadata.get(TableRole.JOURNAL).uuid().equals(uuid)) {
            throw new UserException(store.name() + " has been dropped.");
        }
    }

    /** As an erasure does: takes a key out of both tables, and deletes all files that have it, committed or not. */
    public void erase(StoreWriter writer, Key key, Origin origin) {
        JournalRows rows = new JournalRows(snapshot.tableSchema());
        List<byte[]> notes = new ArrayList<>();
        snapshot.scanJournal()
                .erasures()
                .entries(Set.of(key), List.of(), List.of(), origin)
                .forEach(erasure -> notes.add(rows.cells(erasure)));
        Predicate<byte[]> ofKey = row -> rows.key(row).equals(key);
        Set<String> earlierFiles = Set.copyOf(tables.files.keySet());
        commit(TableRole.JOURNAL, writer.nextJournalUpdate(), (files, deleted) -> {
            for (DataFile file : List.copyOf(files)) {
                Map<Boolean, List<byte[]>> split =
                        tables.files.get(file.location()).rows().stream().collect(Collectors.partitioningBy(ofKey));
                split.get(true)
                        .forEach(row -> notes.add(
                                rows.cells(new Decoded.Erased(rows.entry(row).origin()))));
                if (!split.get(true).isEmpty()) {
                    files.set(
                            files.indexOf(file), tables.write(TableRole.JOURNAL, split.get(false), KeyGroups.of(file)));
                }
            }
            files.add(tables.write(TableRole.JOURNAL, notes, KeyGroups.ALL));
        });
        HistoryRows versions = new HistoryRows(snapshot.tableSchema(), HistoryRows.schema(snapshot.tableSchema()));
        commit(
                TableRole.HISTORY,
                writer.nextHistoryUpdate(),
                (files, deleted) -> delete(
                        files, deleted, row -> versions.identifier(row).key().equals(key)));
        purge(earlierFiles, ofKey);
    }

    /** Deletes those of some files that no table uses. Of the journal's, only those with an unwanted row go. */
    private void purge(Set<String> earlierFiles, Predicate<byte[]> unwanted) {
        store.before().accept(Operation.DELETE);
        Set<String> used = tables.metadata.values().stream()
                .flatMap(table -> table.files().stream())
                .map(DataFile::location)
                .collect(toSet());
        tables.files
                .entrySet()
                .removeIf(file -> earlierFiles.contains(file.getKey())
                        && !used.contains(file.getKey())
                        && (!file.getValue().journal()
                                || file.getValue().rows().stream().anyMatch(unwanted)));
    }

    @Override
    public StoreSnapshot snapshot() {
        return snapshot;
    }

    @Override
    public void refresh() {
        // As Iceberg's, a writer that is open does not compare the tables with its pipeline file again.
        store.before().accept(Operation.OPEN);
        checkNotDropped();
        snapshot = new MemorySnapshot(store, new EnumMap<>(tables.metadata));
    }

    @Override
    public void createHistory(long epoch) {
        store.before().accept(Operation.COMMIT);
        checkNotDropped();
        tables.create(
                TableRole.HISTORY,
                StoredProperties.ofNewHistory(tables.definitionOf(null), snapshot.tableSchema(), epoch));
        refresh();
    }

    @Override
    public void applyEdits(Fence fence) {
        refresh();
    }

    @Override
    public void setProperties(TableRole table, GuardedUpdate update) {
        commit(table, update, (files, deleted) -> {});
    }

    @Override
    public void appendToJournal(GuardedUpdate update, WriteResult written) {
        commit(TableRole.JOURNAL, update, (files, deleted) -> files.addAll(existing(written.journalFiles())));
    }

    @Override
    public boolean changeHistory(GuardedUpdate update, List<Prepared> parts, Map<String, BitSet> positions) {
        HistoryRows versions = new HistoryRows(snapshot.tableSchema(), HistoryRows.schema(snapshot.tableSchema()));
        boolean outdated = snapshot.isHistoryOutdated();
        String migratedIn = Long.toString(snapshot.journal().number(StoredProperties.MIGRATED));
        GuardedUpdate.Guard guard = base -> {
            Map<String, String> properties = new HashMap<>(update.guard().check(base));
            properties.put(StoredProperties.MIGRATED, migratedIn);
            return properties;
        };
        commit(TableRole.HISTORY, new GuardedUpdate(update.isCommitted(), guard), (files, deleted) -> {
            files.removeIf(file -> outdated);
            for (Round round : parts.stream()
                    .flatMap(part -> part.written().rounds().stream())
                    .toList()) {
                Set<RowIdentifier> removals = new HashSet<>(RowIdentifier.readAll(round.removals()));
                delete(files, deleted, row -> removals.remove(versions.identifier(row)));
                if (!removals.isEmpty()) {
                    throw new AssertionError(store.name() + " lacks the rows that a round replaces: " + removals);
                }
                files.addAll(existing(round.files()));
            }
            positions.forEach((location, dead) -> {
                if (files.stream().noneMatch(file -> file.location().equals(location))) {
                    throw new CompactedException(store.name());
                }
                deleted.computeIfAbsent(location, any -> new BitSet()).or(dead);
            });
        });
        return true;
    }

    @Override
    public boolean commitCompactions(Fence fence, List<Prepared> parts) {
        return true;
    }

    @Override
    public boolean maintain(Fence fence, int subtasks, Executor background) {
        return false;
    }

    @Override
    public void discard(Prepared part) {
        store.delete(part.written());
    }

    @Override
    public void drop() {
        tables.metadata.clear();
    }

    @Override
    public void close() {}

    /** The change gets copies of the table's files and of their deleted positions. */
    private void commit(TableRole role, GuardedUpdate update, BiConsumer<List<DataFile>, Map<String, BitSet>> change) {
        store.before().accept(Operation.COMMIT);
        checkNotDropped();
        Metadata base = tables.metadata.get(role);
        if (!update.isCommitted().test(base.summary())) {
            Map<String, String> properties = new HashMap<>(base.properties());
            properties.putAll(update.guard().check(base.summary()));
            List<DataFile> files = new ArrayList<>(base.files());
            Map<String, BitSet> deleted = new HashMap<>();
            base.deleted().forEach((location, dead) -> deleted.put(location, (BitSet) dead.clone()));
            change.accept(files, deleted);
            tables.metadata.put(role, new Metadata(base.uuid(), properties, files, deleted));
            tables.onCommit.accept(role);
            store.before().accept(Operation.ANSWER);
        }
        refresh();
    }

    private void delete(List<DataFile> files, Map<String, BitSet> deleted, Predicate<byte[]> unwanted) {
        Metadata now = new Metadata("", Map.of(), files, deleted);
        files.forEach(file -> tables.read(now, file, (row, position) -> {
            if (unwanted.test(row)) {
                deleted.computeIfAbsent(file.location(), any -> new BitSet()).set(position);
            }
        }));
    }

    private List<DataFile> existing(List<String> locations) {
        return locations.stream()
                .map(location -> Optional.ofNullable(tables.files.get(location))
                        .orElseThrow(() -> new MissingFileException(location, store.name()))
                        .file())
                .toList();
    }
}
