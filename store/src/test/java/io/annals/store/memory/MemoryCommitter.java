package io.annals.store.memory;

import static java.util.stream.Collectors.toSet;

import io.annals.core.journal.Decoded;
import io.annals.core.journal.Origin;
import io.annals.core.row.Key;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.TableCommitter;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableRole;
import io.annals.store.commit.Fence;
import io.annals.store.commit.GuardedUpdate;
import io.annals.store.commit.Prepared;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import io.annals.store.history.HistoryRows;
import io.annals.store.history.Round;
import io.annals.store.history.RowIdentifier;
import io.annals.store.journal.JournalRows;
import io.annals.store.memory.MemoryStore.Operation;
import io.annals.store.memory.MemoryTables.Metadata;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;

/** Commits to some {@link MemoryTables}. Each commit is one atomic swap, with its guard inside, as in a catalog. */
public final class MemoryCommitter implements TableCommitter {
    private final MemoryStore store;
    private final MemoryTables tables;
    private StoreSnapshot snapshot;

    MemoryCommitter(MemoryStore store) {
        this.store = store;
        this.tables = store.tables();
        refresh();
    }

    /** As an erasure does: takes a key out of both tables, and deletes all files that have it, committed or not. */
    public void erase(StoreWriter writer, Key key, Origin origin) {
        JournalRows rows = new JournalRows(tables.tableSchema);
        List<byte[]> notes = new ArrayList<>();
        snapshot.scanJournal().erasures().entries(Set.of(key), origin, erasure -> notes.add(rows.cells(erasure)));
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
        HistoryRows versions = new HistoryRows(tables.tableSchema, tables.schemas.get(TableRole.HISTORY));
        commit(
                TableRole.HISTORY,
                writer.nextHistoryUpdate(),
                (files, deleted) -> delete(
                        files, deleted, row -> versions.identifier(row).key().equals(key)));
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
                                || file.getValue().rows().stream().anyMatch(ofKey)));
    }

    @Override
    public StoreSnapshot snapshot() {
        return snapshot;
    }

    @Override
    public void refresh() {
        snapshot = store.open();
    }

    @Override
    public void createHistory(long epoch) {
        store.before().accept(Operation.COMMIT);
        tables.create(TableRole.HISTORY, StoredProperties.ofNewHistory(tables.definition, tables.tableSchema, epoch));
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
        HistoryRows versions = new HistoryRows(tables.tableSchema, tables.schemas.get(TableRole.HISTORY));
        commit(TableRole.HISTORY, update, (files, deleted) -> {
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
