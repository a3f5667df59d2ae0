package io.annals.store.rewrite;

import static java.util.Objects.requireNonNull;

import io.annals.store.catalog.ForwardingOperations;
import io.annals.store.catalog.TableFailure;
import io.annals.store.commit.LiveTable;
import io.annals.store.compaction.Rewrite;
import io.annals.store.compaction.RowLineage;
import io.annals.store.data.ColumnFilter;
import io.annals.store.data.DataFileJson;
import io.annals.store.data.DataFileReader;
import io.annals.store.data.Delta;
import io.annals.store.data.LiveFile;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.util.Tasks;
import org.apache.iceberg.util.ThreadPools;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds the files of one table that hold any of some rows, even as deleted rows, and writes each once without them.
 * That needs no fence, so it can be done ahead of a claim. Afterwards only the files that have changed are done again.
 */
final class KeyFiles {
    private static final Logger LOG = LoggerFactory.getLogger(KeyFiles.class);

    /** A file's copy, and the rows that it lacks. */
    private record Copy(Table table, Rewrite rewrite, List<byte[]> removed) {}

    private final Function<Schema, List<ColumnFilter>> filters;
    private final Function<Schema, Predicate<byte[]>> unwanted;
    private final Set<String> clean = ConcurrentHashMap.newKeySet();
    private final Map<String, Copy> copies = new ConcurrentHashMap<>();

    /** The functions tell, for the table's schema, which pages may have such rows, and how to know one. */
    KeyFiles(Function<Schema, List<ColumnFilter>> filters, Function<Schema, Predicate<byte[]>> unwanted) {
        this.filters = filters;
        this.unwanted = unwanted;
    }

    /** Copies what it can. A running job may compact a file and expire it meanwhile. */
    void prepare(LiveTable live) {
        try {
            copy(live);
        } catch (RuntimeException e) {
            if (!(e instanceof NotFoundException
                    || e instanceof UncheckedIOException
                    || TableFailure.isForbiddenByAws(e))) {
                throw e;
            }
            String table = live.table().name();
            LOG.info("A file of {} could not be copied ahead of the claim", table, e);
        }
    }

    /** The change that takes the rows out of the files as they are now. */
    Delta without(LiveTable live) {
        copy(live);
        Delta delta = new Delta(live.table());
        copies.forEach((location, copy) -> delta.add(copy.rewrite.written())
                .remove(requireNonNull(live.files().get(location))));
        return delta;
    }

    /** The live rows that the copies lack. */
    Stream<byte[]> removed() {
        return copies.values().stream().flatMap(copy -> copy.removed.stream());
    }

    void discard() {
        copies.values().forEach(copy -> copy.rewrite.discard(copy.table));
    }

    private void copy(LiveTable live) {
        Table table = live.table();
        Map<String, LiveFile> files = live.files();
        copies.entrySet().removeIf(copy -> {
            Rewrite rewrite = copy.getValue().rewrite;
            LiveFile source = files.get(copy.getKey());
            boolean outdated = source == null
                    || !rewrite.isCurrent(source)
                    || DataFileJson.anyMissing(table, rewrite.written()).isPresent();
            if (outdated) {
                rewrite.discard(table);
            }
            return outdated;
        });
        List<ColumnFilter> pages = filters.apply(table.schema());
        List<LiveFile> largestFirst = files.values().stream()
                .filter(file -> !clean.contains(file.location()) && !copies.containsKey(file.location()))
                .sorted(Comparator.comparingLong(file -> -file.data().fileSizeInBytes()))
                .toList();
        RowLineage rows = RowLineage.of(ForwardingOperations.frozen(table));
        Tasks.foreach(largestFirst)
                .executeWith(ThreadPools.getWorkerPool())
                .stopOnFailure()
                .throwFailureWhenFinished()
                .run(file -> {
                    Predicate<byte[]> goes = unwanted.apply(table.schema());
                    if (DataFileReader.anyMatch(table, file.data(), table.schema(), pages, goes)) {
                        Copy copy = new Copy(table, new Rewrite(List.of(file)), new ArrayList<>());
                        copy.rewrite.copy(rows, row -> !goes.test(row) || !copy.removed.add(row));
                        copies.put(file.location(), copy);
                    } else {
                        clean.add(file.location());
                    }
                });
    }
}
