package io.annals.store.memory;

import io.annals.core.journal.Erasure;
import io.annals.core.row.TableSchema;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableDefinition;
import io.annals.store.catalog.TableRole;
import io.annals.store.catalog.TableSummary;
import io.annals.store.data.KeyGroups;
import io.annals.store.heartbeat.HeartbeatRecord;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.exceptions.NotFoundException;

/**
 * A history and its journal in memory: files of rows, and the metadata that a commit swaps. All processes of a test share one, and each
 * reaches it through its own {@link MemoryStore}.
 */
public final class MemoryTables {
    /** One version of a table's metadata. It is replaced, never changed. */
    record Metadata(String uuid, Map<String, String> properties, List<DataFile> files, Map<String, BitSet> deleted) {
        TableSummary summary() {
            return new TableSummary(
                    uuid, properties, false, files.isEmpty(), TableSummary.Size.NONE, OptionalLong.empty(), -1);
        }
    }

    record StoredFile(DataFile file, boolean journal, List<byte[]> rows) {}

    final String name;

    /** The definition that each journal has had from each of its migrations on, by its UUID and that epoch. */
    private final Map<List<?>, TableDefinition> definitions = new HashMap<>();

    private final IdentityHashMap<TableDefinition, TableSchema> schemas = new IdentityHashMap<>();

    /** What is left of dropped tables: their erasures, and their last job. */
    final List<Erasure> remains = new ArrayList<>();

    Optional<HeartbeatRecord> droppedUnder = Optional.empty();
    final Map<TableRole, Metadata> metadata = new EnumMap<>(TableRole.class);
    final Map<String, StoredFile> files = new TreeMap<>();
    final Map<String, byte[]> heartbeats = new HashMap<>();
    /** Hears that the tables have been dropped. */
    public Runnable onDrop = () -> {};

    /** Hears of each commit, directly after its swap. */
    public Consumer<TableRole> onCommit = role -> {};

    private int created;

    public MemoryTables(TableDefinition definition) {
        name = definition.name();
        definitions.put(List.of(), definition);
    }

    /** The definition that a journal has, or for null the first that there was. */
    TableDefinition definitionOf(Metadata journal) {
        return definitions.get(
                journal == null
                        ? List.of()
                        : List.of(journal.uuid, journal.summary().number(StoredProperties.MIGRATED)));
    }

    TableSchema schemaOf(Metadata journal) {
        return schemas.computeIfAbsent(definitionOf(journal), TableDefinition::initialSchema);
    }

    void define(Metadata journal, long migratedIn, TableDefinition definition) {
        definitions.putIfAbsent(List.of(journal.uuid, migratedIn), definition);
    }

    /** Whether the tables are missing, or have a definition's columns. */
    public boolean follow(TableDefinition file) {
        return metadata.isEmpty()
                || definitionOf(metadata.get(TableRole.JOURNAL)).columns().equals(file.columns());
    }

    /** The tables as they are now, through a store that never fails. Null if they do not exist. */
    public StoreSnapshot find() {
        return new MemoryStore(this, operation -> {}).find();
    }

    /** Rewrites the history's live rows into one file, as another engine would. */
    public void compactHistory() {
        Metadata before = metadata.get(TableRole.HISTORY);
        if (before != null && !before.files.isEmpty()) {
            List<byte[]> rows = new ArrayList<>();
            before.files.forEach(file -> read(before, file, (row, position) -> rows.add(row)));
            metadata.put(
                    TableRole.HISTORY,
                    new Metadata(
                            before.uuid, before.properties, List.of(write(TableRole.HISTORY, rows, null)), Map.of()));
        }
    }

    void create(TableRole role, Map<String, String> properties) {
        metadata.computeIfAbsent(role, any -> new Metadata("uuid-" + created++, properties, List.of(), Map.of()));
    }

    /** With no groups, the file is not known to be sorted by key. */
    DataFile write(TableRole role, List<byte[]> rows, KeyGroups groups) {
        DataFile file = DataFiles.builder(PartitionSpec.unpartitioned())
                .withPath(created++ + "-" + (groups == null ? "" : groups.inName()) + "annals-memory.parquet")
                .withFileSizeInBytes(1)
                .withRecordCount(rows.size())
                .build();
        files.put(file.location(), new StoredFile(file, role == TableRole.JOURNAL, List.copyOf(rows)));
        return file;
    }

    void read(Metadata table, DataFile file, ObjIntConsumer<byte[]> out) {
        StoredFile stored = files.get(file.location());
        if (stored == null) {
            throw new NotFoundException("%s has been deleted", file.location());
        }
        BitSet deleted = table.deleted.getOrDefault(file.location(), new BitSet());
        for (int position = 0; position < stored.rows.size(); position++) {
            if (!deleted.get(position)) {
                out.accept(stored.rows.get(position), position);
            }
        }
    }
}
