package io.annals.store.commit;

import static java.util.stream.Collectors.toSet;

import io.annals.core.problem.AnnalsException;
import io.annals.store.catalog.CommitStamp;
import io.annals.store.catalog.CompleteThrough;
import io.annals.store.catalog.ForwardingOperations;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableSummary;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.util.Tasks;
import org.jspecify.annotations.Nullable;

/** Commits an Iceberg update together with its guard's check and properties, all in the catalog's one atomic swap. */
public final class GuardedCommit extends ForwardingOperations {
    private static final int RETRIES = 11;

    private final GuardedUpdate.Guard guard;
    private @Nullable Snapshot committed;

    private GuardedCommit(Table table, GuardedUpdate.Guard guard) {
        super(table);
        this.guard = guard;
    }

    /** Runs an update once, and returns the snapshot that it left current. */
    public static @Nullable Snapshot attempt(Table table, GuardedUpdate.Guard guard, Consumer<Table> update) {
        GuardedCommit guarded = new GuardedCommit(table, guard);
        update.accept(guarded.asTable(table.name()));
        return guarded.committed;
    }

    /** Puts a history's {@link CompleteThrough} or a journal's read-ahead, as a guard's commit will leave it, in the summary of that commit's snapshot. */
    public static <T extends SnapshotUpdate<?>> T summarized(T update, Table table, GuardedUpdate.Guard guard) {
        Map<String, String> properties = new HashMap<>(table.properties());
        properties.putAll(guard.check(TableSummary.of(table)));
        if (StoredProperties.isHistory(table.properties())) {
            CompleteThrough.in(properties)
                    .ifPresent(any -> update.set(CompleteThrough.PROPERTY, properties.get(CompleteThrough.PROPERTY)));
        } else {
            update.set(StoredProperties.READ_AHEAD, properties.getOrDefault(StoredProperties.READ_AHEAD, ""));
        }
        return update;
    }

    /** Refreshes the table and runs a step, until the step succeeds. The step must notice if it has been committed already. */
    public static void retry(Table table, Runnable step) {
        Tasks.foreach(table)
                .retry(RETRIES)
                .exponentialBackoff(4, 4096, Long.MAX_VALUE, 2)
                .shouldRetryTest(e -> !(e instanceof AnnalsException)
                        && !Thread.currentThread().isInterrupted())
                .run(same -> {
                    table.refresh();
                    step.run();
                });
    }

    @Override
    public void commit(TableMetadata base, TableMetadata metadata) {
        Map<String, String> properties = guard.check(TableSummary.of(base));
        TableMetadata stamped = properties.isEmpty()
                ? metadata
                : TableMetadata.buildFrom(metadata)
                        .setProperties(properties)
                        .removeProperties(properties.keySet().stream()
                                .filter(name -> "".equals(properties.get(name)))
                                .collect(toSet()))
                        .setProperties(StoredProperties.marks(metadata))
                        .build();
        try {
            table.commit(base, stamped);
        } catch (RuntimeException e) {
            if (!isCommitted(base, stamped, properties, e)) {
                throw e;
            }
        }
        committed = metadata.currentSnapshot();
    }

    /** A catalog may report a failure for a commit that it took, and Iceberg would then delete that commit's manifests. */
    private boolean isCommitted(
            TableMetadata base, TableMetadata wanted, Map<String, String> properties, RuntimeException failure) {
        TableMetadata now;
        try {
            now = table.refresh();
        } catch (RuntimeException e) {
            failure.addSuppressed(e);
            throw new CommitStateUnknownException(failure);
        }
        Snapshot snapshot = wanted.currentSnapshot();
        boolean added = snapshot != null && base.snapshot(snapshot.snapshotId()) == null;
        return (added && now.snapshot(snapshot.snapshotId()) != null)
                || (!properties.isEmpty() && CommitStamp.of(now.properties()).includes(CommitStamp.of(properties)));
    }
}
