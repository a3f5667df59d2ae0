package io.annals.store.memory;

import io.annals.core.journal.Erasure;
import io.annals.core.problem.PipelineMismatchException;
import io.annals.core.schema.SourceField;
import io.annals.store.FileOwner;
import io.annals.store.HistoryStore;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableDefinition;
import io.annals.store.catalog.TableRole;
import io.annals.store.commit.Prepared;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import java.io.File;
import java.util.EnumMap;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** One process's way to some {@link MemoryTables}. It has no columns but the declared ones, and does no compaction.
 *
 * @param file what the process's pipeline file says, or null to take the tables as they are stored
 */
public record MemoryStore(MemoryTables tables, TableDefinition file, Consumer<Operation> before)
        implements HistoryStore {
    public MemoryStore(MemoryTables tables, Consumer<Operation> before) {
        this(tables, null, before);
    }
    /** What the store is about to do. A test may fail there, or let other work happen first. */
    public enum Operation {
        OPEN,
        READ,
        WRITE,
        COMMIT,
        /** A commit has succeeded, and its caller is about to learn that. */
        ANSWER,
        DELETE,
        HEARTBEAT
    }

    @Override
    public String name() {
        return tables.name;
    }

    @Override
    public StoreSnapshot find() {
        before.accept(Operation.OPEN);
        if (file != null && !tables.follow(file)) {
            throw new PipelineMismatchException(
                    name() + " has other columns.",
                    tables.metadata.get(TableRole.JOURNAL).summary().number(StoredProperties.MIGRATED));
        }
        return tables.metadata.isEmpty() ? null : new MemorySnapshot(this, new EnumMap<>(tables.metadata));
    }

    @Override
    public StoreSnapshot openOrCreate() {
        before.accept(Operation.OPEN);
        TableDefinition definition = file == null ? tables.definitionOf(null) : file;
        tables.create(TableRole.JOURNAL, StoredProperties.ofNewJournal(definition));
        tables.define(tables.metadata.get(TableRole.JOURNAL), 0, definition);
        return open();
    }

    @Override
    public HistoryStore expecting(List<SourceField> fields) {
        return this;
    }

    @Override
    public List<Erasure> inheritedErasures() {
        return List.copyOf(tables.remains);
    }

    @Override
    public void checkNotDroppedUnder(String job) {
        if (tables.droppedUnder.filter(last -> last.isOf(job)).isPresent()) {
            throw new PipelineMismatchException(name() + " has been dropped.", PipelineMismatchException.GONE);
        }
    }

    @Override
    public MemoryCommitter committer() {
        return new MemoryCommitter(this);
    }

    @Override
    public FileOwner fileOwner(KeyGroups groups, File folder, Executor compactions, Runnable onCompactionFailure) {
        return new FileOwner() {
            private WriteResult written = WriteResult.NOTHING;

            @Override
            public void add(WriteResult files) {
                written = written.and(files);
            }

            @Override
            public Prepared prepare(long checkpoint) {
                Prepared part = Prepared.of(written);
                written = WriteResult.NOTHING;
                return part;
            }

            @Override
            public void abandon() {
                delete(prepare(0).written());
            }

            @Override
            public void close() {
                abandon();
            }

            @Override
            public void follow(StoreSnapshot snapshot) {}

            @Override
            public void checkpointComplete(long checkpoint, boolean mayCompact) {}

            @Override
            public void committed(long checkpoint, long staleSince) {}

            @Override
            public void stopCompaction() {}

            @Override
            public void dropIndexes() {}
        };
    }

    @Override
    public void deleteIfErased(long epoch, List<Prepared> parts, boolean sink) {}

    void delete(WriteResult written) {
        before.accept(Operation.DELETE);
        written.journalFiles().forEach(tables.files::remove);
        written.historyFiles().forEach(tables.files::remove);
    }
}
