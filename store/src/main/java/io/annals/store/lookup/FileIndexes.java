package io.annals.store.lookup;

import static java.util.Objects.requireNonNull;

import java.io.File;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;

/** The indexes of one table's files, on local disk. A file never changes, so its index holds for as long as the table has it. */
public final class FileIndexes implements AutoCloseable {
    /** Linux lets a process have 65,530 mappings. Past this many indexes, a further one serves only once. */
    private static final int MAX_KEPT = 20_000;

    private static final AtomicInteger KEPT = new AtomicInteger();

    private final File folder;
    private final Map<String, IdentifierIndex> byLocation = new HashMap<>();

    public FileIndexes(File folder) {
        this.folder = folder;
    }

    /** Drops the indexes of all other files. */
    public synchronized void keepOnly(Set<String> locations) {
        for (String location : List.copyOf(byLocation.keySet())) {
            if (!locations.contains(location)) {
                requireNonNull(byLocation.remove(location)).close();
                KEPT.decrementAndGet();
            }
        }
    }

    /** Deletes all indexes from disk. This object can still be used, and then builds them again. */
    @Override
    public void close() {
        keepOnly(Set.of());
    }

    /** A file's index, which is filled if it is new. The caller must hold this object's monitor until it has given it back. */
    IdentifierIndex borrow(DataFile file, Consumer<IdentifierIndex> fill) {
        IdentifierIndex known = byLocation.get(file.location());
        if (known != null) {
            return known;
        }
        IdentifierIndex index = new IdentifierIndex(folder, file.recordCount());
        try {
            fill.accept(index);
            index.finish();
        } catch (RuntimeException e) {
            index.close();
            throw e;
        }
        if (KEPT.get() < MAX_KEPT) {
            KEPT.incrementAndGet();
            byLocation.put(file.location(), index);
        }
        return index;
    }

    void giveBack(DataFile file, IdentifierIndex index) {
        if (!byLocation.containsKey(file.location())) {
            index.close();
        }
    }
}
