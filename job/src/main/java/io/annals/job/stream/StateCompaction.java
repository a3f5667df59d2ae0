package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.state.rocksdb.RocksDBKeyedStateBackend;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has RocksDB rewrite all its files, in the background. Left alone it would keep what has been removed for as long as it
 * happens not to touch a file. Flink's own way to ask for this cannot be cancelled, so this reaches into its backend.
 */
final class StateCompaction implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(StateCompaction.class);

    private final CompactRangeOptions options = new CompactRangeOptions()
            .setExclusiveManualCompaction(false)
            .setBottommostLevelCompaction(CompactRangeOptions.BottommostLevelCompaction.kForce);
    private final Thread thread;
    private volatile boolean done;

    StateCompaction(KeyedStateBackend<?> backend, String table) throws IllegalAccessException {
        RocksDB db = (RocksDB) FieldUtils.readField(backend, "db", true);
        Map<?, ?> states = (Map<?, ?>) FieldUtils.readField(backend, "kvStateInformation", true);
        List<ColumnFamilyHandle> families = Stream.of(TimelineState.HEAD, TimelineState.PAST)
                .map(name -> ((RocksDBKeyedStateBackend.RocksDbKvStateInfo) requireNonNull(states.get(name)))
                        .columnFamilyHandle)
                .toList();
        thread = new Thread(() -> compact(db, families, table), "annals-state-compaction");
        thread.start();
    }

    static boolean isRocksDb(KeyedStateBackend<?> backend) {
        return backend instanceof RocksDBKeyedStateBackend;
    }

    boolean isDone() {
        return done;
    }

    /** It must have ended before Flink closes the database. */
    @Override
    public void close() {
        options.setCanceled(true);
        while (thread.isAlive()) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
        }
        options.close();
    }

    private void compact(RocksDB db, List<ColumnFamilyHandle> families, String table) {
        try {
            for (ColumnFamilyHandle family : families) {
                db.compactRange(family, null, null, options);
            }
            done = true;
            LOG.info("{}: RocksDB has rewritten this subtask's files without the erased keys", table);
        } catch (RocksDBException e) {
            LOG.warn(
                    "{}: RocksDB did not finish rewriting its files, and does so at the next start: {}",
                    table,
                    e.getMessage());
        }
    }
}
