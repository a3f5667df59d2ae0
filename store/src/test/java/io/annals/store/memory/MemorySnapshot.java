package io.annals.store.memory;

import io.annals.core.Cursor;
import io.annals.core.row.KeySelection;
import io.annals.core.row.TableSchema;
import io.annals.core.source.ReadAhead;
import io.annals.store.StoreSnapshot;
import io.annals.store.WriteTarget;
import io.annals.store.catalog.TableRole;
import io.annals.store.catalog.TableSummary;
import io.annals.store.data.ColumnFilter;
import io.annals.store.data.FileRow;
import io.annals.store.data.KeyGroups;
import io.annals.store.data.TableData;
import io.annals.store.heartbeat.HeartbeatFiles;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.store.heartbeat.Writers;
import io.annals.store.history.HistoryRows;
import io.annals.store.history.HistoryScan;
import io.annals.store.journal.JournalRows;
import io.annals.store.journal.JournalScan;
import io.annals.store.memory.MemoryStore.Operation;
import io.annals.store.memory.MemoryTables.Metadata;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;

/** The metadata of some {@link MemoryTables} at one moment. */
record MemorySnapshot(@Override MemoryStore store, Map<TableRole, Metadata> metadata) implements StoreSnapshot {
    @Override
    public TableSummary journal() {
        return metadata.get(TableRole.JOURNAL).summary();
    }

    @Override
    public Optional<TableSummary> history() {
        return Optional.ofNullable(metadata.get(TableRole.HISTORY)).map(Metadata::summary);
    }

    @Override
    public TableSchema tableSchema() {
        return store.tables().schemaOf(metadata.get(TableRole.JOURNAL));
    }

    @Override
    public int schemaId() {
        return 0;
    }

    @Override
    public boolean hasEditsToApply() {
        return false;
    }

    @Override
    public boolean needsWidening() {
        return false;
    }

    @Override
    public List<String> notices() {
        return List.of();
    }

    @Override
    public Writers writers(WriterProcess asking) {
        return new Writers(
                name(),
                journal(),
                new HeartbeatFiles(new HeartbeatIO(store), name() + journal().uuid()),
                asking);
    }

    @Override
    public ReadAhead readAheadOfSnapshot() {
        return readAhead();
    }

    @Override
    public JournalScan scanJournal() {
        return new JournalScan(data(TableRole.JOURNAL), tableSchema());
    }

    @Override
    public HistoryScan storedVersions(KeySelection keys, KeyGroups groups) {
        return new HistoryScan(data(TableRole.HISTORY), tableSchema(), keys, groups);
    }

    @Override
    public WriteTarget target() {
        return new WriteTarget(tableSchema(), data(TableRole.JOURNAL), data(TableRole.HISTORY));
    }

    @Override
    public void close() {}

    private TableData data(TableRole role) {
        store.before().accept(Operation.READ);
        Metadata table = role == TableRole.HISTORY && isHistoryOutdated()
                ? new Metadata("", Map.of(), List.of(), Map.of())
                : metadata.get(role);
        return new Data(
                store,
                role,
                table,
                role == TableRole.JOURNAL
                        ? JournalRows.schema(tableSchema().struct())
                        : HistoryRows.schema(tableSchema()));
    }

    /** A written file is known by its location alone. Filters are ignored, as they may be. */
    private record Data(
            MemoryStore store,
            TableRole role,
            Metadata table,
            @Override Schema schema) implements TableData {

        @Override
        public List<DataFile> files() {
            return table.files();
        }

        @Override
        public List<DataFile> parse(List<String> written) {
            return written.stream()
                    .map(location -> DataFiles.builder(PartitionSpec.unpartitioned())
                            .withPath(location)
                            .withFileSizeInBytes(1)
                            .withRecordCount(1)
                            .build())
                    .toList();
        }

        @Override
        public Optional<String> anyMissing(List<DataFile> files) {
            return files.stream()
                    .map(DataFile::location)
                    .filter(location -> !store.tables().files.containsKey(location))
                    .findFirst();
        }

        @Override
        public Cursor<FileRow> rows(DataFile file, List<ColumnFilter> filters) {
            Deque<FileRow> rows = new ArrayDeque<>();
            store.tables().read(table, file, (cells, position) -> rows.add(new FileRow(cells, position)));
            return rows::poll;
        }

        @Override
        public boolean anyMatch(DataFile file, List<ColumnFilter> filters, Predicate<byte[]> test) {
            List<byte[]> rows = new ArrayList<>();
            read(file, filters, (row, position) -> rows.add(row));
            return rows.stream().anyMatch(test);
        }

        @Override
        public RowWriter writer(KeyGroups groups) {
            List<byte[]> rows = new ArrayList<>();
            return new RowWriter() {
                @Override
                public void write(byte[] row) {
                    rows.add(row);
                }

                @Override
                public List<String> finish() {
                    if (rows.isEmpty()) {
                        return List.of();
                    }
                    store.before().accept(Operation.WRITE);
                    DataFile file = store.tables().write(role, rows, groups);
                    rows.clear();
                    return List.of(file.location());
                }

                @Override
                public void close() {}
            };
        }
    }
}
