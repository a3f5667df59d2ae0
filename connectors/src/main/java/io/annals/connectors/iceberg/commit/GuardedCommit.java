package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.core.AnnalsException;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.encryption.EncryptionManager;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits an update together with a check of the metadata that it replaces and with new properties, all in the
 * catalog's one atomic swap. It assumes that a catalog may report a failure for a commit that it took.
 */
final class GuardedCommit implements TableOperations {
    private static final Logger LOG = LoggerFactory.getLogger(GuardedCommit.class);
    private static final int ATTEMPTS = 12;

    private final TableOperations table;
    private final Guard guard;
    private @Nullable Snapshot committed;

    /** Throws to stop a commit, or gives the properties that it is to set. */
    interface Guard {
        Map<String, String> check(TableMetadata base);
    }

    private GuardedCommit(TableOperations table, Guard guard) {
        this.table = table;
        this.guard = guard;
    }

    /** Runs an update once, and returns the snapshot that it left current. */
    static @Nullable Snapshot attempt(Table table, Guard guard, Consumer<Table> update) {
        GuardedCommit guarded = new GuardedCommit(((HasTableOperations) table).operations(), guard);
        update.accept(new BaseTable(guarded, table.name(), report -> {}));
        return guarded.committed;
    }

    /** Refreshes the table and runs a step until it succeeds. The step must notice if it has already landed. */
    static void retry(Table table, Runnable step) {
        for (int attempt = 1; ; attempt++) {
            try {
                table.refresh();
                step.run();
                return;
            } catch (AnnalsException e) {
                throw e;
            } catch (RuntimeException e) {
                if (attempt == ATTEMPTS || Thread.currentThread().isInterrupted()) {
                    throw e;
                }
                LOG.info("Commit to {} failed on attempt {}, and is tried again", table.name(), attempt, e);
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2L << attempt));
            }
        }
    }

    static TableMetadata metadata(Table table) {
        return ((HasTableOperations) table).operations().current();
    }

    @Override
    public void commit(TableMetadata base, TableMetadata metadata) {
        Map<String, String> properties = guard.check(base);
        Snapshot snapshot = metadata.currentSnapshot();
        TableMetadata stamped = metadata;
        if (!properties.isEmpty()) {
            stamped = TableMetadata.buildFrom(metadata)
                    .setProperties(properties)
                    .setProperties(StoredProperties.marks(metadata))
                    .build();
        }
        try {
            table.commit(base, stamped);
        } catch (RuntimeException e) {
            if (!landed(base, stamped, properties, e)) {
                throw e;
            }
        }
        committed = snapshot;
    }

    /** A catalog may report a failure for a commit that it took, and Iceberg would then delete its manifests. */
    private boolean landed(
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

    @Override
    public TableMetadata current() {
        return table.current();
    }

    @Override
    public TableMetadata refresh() {
        return table.refresh();
    }

    @Override
    public FileIO io() {
        return table.io();
    }

    @Override
    public EncryptionManager encryption() {
        return table.encryption();
    }

    @Override
    public String metadataFileLocation(String fileName) {
        return table.metadataFileLocation(fileName);
    }

    @Override
    public LocationProvider locationProvider() {
        return table.locationProvider();
    }
}
