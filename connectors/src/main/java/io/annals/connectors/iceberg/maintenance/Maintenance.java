package io.annals.connectors.iceberg.maintenance;

import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.Target;
import io.annals.connectors.iceberg.commit.GuardedCommit;
import io.annals.connectors.iceberg.commit.LiveTable;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.data.Delta;
import io.annals.connectors.iceberg.data.LiveFile;
import io.annals.connectors.iceberg.lookup.FileBounds;
import io.annals.core.UserException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a history and its journal healthy: compacts files, drops dead delete files, and expires snapshots.
 * Iceberg merges manifests and drops old metadata as part of each commit. Nothing here touches a file that is
 * not committed yet, and state holds no file names or positions, so no restore can be harmed.
 */
public final class Maintenance implements AutoCloseable {
    /** The table property that turns maintenance inside the job off. */
    public static final String ENABLED = "annals.maintenance";

    private static final Logger LOG = LoggerFactory.getLogger(Maintenance.class);

    /** What a pass did. */
    public record Report(int filesRewritten, int deleteFilesDropped, int snapshotsExpired) {}

    private final Target target;
    private final TableCommit commits;
    private final CompactionPolicy policy;
    private final BiConsumer<LiveTable, TableMetadata> guard;
    private final ExecutorService thread =
            Executors.newSingleThreadExecutor(new ExecutorThreadFactory("annals-maintenance"));
    private final AtomicBoolean due = new AtomicBoolean();
    private final AtomicLong failures = new AtomicLong();
    /** The files that this pass has written, and those of them that another rewrite would only write again. */
    private final Set<String> produced = new HashSet<>();

    private final Set<String> settled = new HashSet<>();

    /** A second view of the tables, so that expiry reads manifests without holding commits up. */
    private @Nullable HistoryTables own;

    private Maintenance(
            Target target, TableCommit commits, CompactionPolicy policy, BiConsumer<LiveTable, TableMetadata> guard) {
        this.target = target;
        this.commits = commits;
        this.policy = policy;
        this.guard = guard;
    }

    /** Maintenance on a writer's behalf, which ends when another writer takes over. */
    public static Maintenance ofWriter(Target target, TableCommit commits) {
        return new Maintenance(target, commits, CompactionPolicy.BUSY, commits::checkStillWriter);
    }

    /** One thorough pass, as any other engine might make it. It is safe beside a writer. */
    public static Report run(HistoryTables tables) {
        return runOnce(tables, CompactionPolicy.AT_REST);
    }

    /** What a job would do after a commit, for a writer that is about to end. */
    public static void catchUp(HistoryTables tables) {
        if (isEnabled(tables.history())) {
            runOnce(tables, CompactionPolicy.BUSY);
        }
    }

    private static Report runOnce(HistoryTables tables, CompactionPolicy policy) {
        tables.refresh();
        long epoch = tables.epoch();
        // An erasure deletes the uncommitted files that it finds from before its epoch.
        BiConsumer<LiveTable, TableMetadata> sameEpoch = (table, base) -> {
            if (CommitStamp.of(base.properties()).epoch() > epoch) {
                throw new UserException(table.name() + " got a new writer meanwhile. Run 'annals maintain' again.");
            }
        };
        try (Maintenance once = new Maintenance(tables.target(), new TableCommit(tables, 0.25), policy, sameEpoch)) {
            return once.pass();
        }
    }

    private static boolean isEnabled(Table history) {
        return PropertyUtil.propertyAsBoolean(history.properties(), ENABLED, true);
    }

    /** Has a pass made in the background, soon. */
    public void nudge() {
        if (isEnabled(target.history()) && !due.getAndSet(true)) {
            thread.execute(() -> {
                due.set(false);
                try {
                    pass();
                } catch (RuntimeException e) {
                    if (!thread.isShutdown()) {
                        failures.incrementAndGet();
                        LOG.warn("Maintenance of {} failed, and is tried again after a commit", target.name(), e);
                    }
                }
            });
        }
    }

    public long failures() {
        return failures.get();
    }

    @Override
    public void close() {
        thread.shutdownNow();
        try {
            if (thread.awaitTermination(20, TimeUnit.SECONDS) && own != null) {
                own.close();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private Report pass() {
        produced.clear();
        settled.clear();
        int rewritten = 0;
        int dropped = 0;
        int expired = 0;
        // Turn by turn, since a busy history may never run out of work.
        for (boolean more = true; more; ) {
            int files = compact(commits.history()) + compact(commits.journal());
            if (own == null) {
                own = target.open();
            }
            dropped += dropDeadDeletes(commits.history());
            expired += expire(commits.history(), own.history()) + expire(commits.journal(), own.journal());
            rewritten += files;
            more = files > 0;
        }
        return new Report(rewritten, dropped, expired);
    }

    private int compact(LiveTable live) {
        boolean history = live == commits.history();
        Rewrite rewrite;
        List<LiveFile> picked;
        synchronized (commits) {
            Table table = live.table();
            List<LiveFile> unsettled = live.files().values().stream()
                    .filter(file -> !settled.contains(file.location()))
                    .toList();
            picked = policy.pick(table, unsettled, file -> history ? kind(table, file) : "");
            if (picked.isEmpty()) {
                return 0;
            }
            rewrite = new Rewrite(table, picked);
        }
        List<String> written = (history ? rewrite.copySorted(target.tableSchema()) : rewrite.copy(rewrite::cells))
                .stream().map(DataFile::location).toList();
        if (written.size() >= picked.size() && picked.stream().allMatch(file -> produced.contains(file.location()))) {
            settled.addAll(written);
        }
        picked.forEach(file -> produced.remove(file.location()));
        produced.addAll(written);
        AtomicInteger attempts = new AtomicInteger();
        synchronized (commits) {
            GuardedCommit.retry(live.table(), () -> {
                Delta swap = rewrite.swap(live, history ? commits.resolver() : null);
                if (swap != null) {
                    attempts.incrementAndGet();
                    live.rewrite(swap, base -> guard.accept(live, base));
                } else if (attempts.get() == 0) {
                    rewrite.discard();
                }
            });
        }
        return attempts.get() == 0 ? 0 : picked.size();
    }

    private Object kind(Table history, LiveFile file) {
        FileBounds bounds = new FileBounds(file.data(), history.schema(), target.tableSchema());
        return List.of(bounds.mayHoldOpen(), bounds.mayHoldClosed());
    }

    /** Annals' own delete files leave with their data files. Another engine's compaction may leave them behind. */
    private int dropDeadDeletes(LiveTable live) {
        synchronized (commits) {
            Table table = live.table();
            Set<String> inUse = live.files().values().stream()
                    .flatMap(file -> file.deleteFiles().stream())
                    .map(LiveFile::identity)
                    .collect(Collectors.toSet());
            Snapshot snapshot = table.currentSnapshot();
            if (snapshot == null
                    || PropertyUtil.propertyAsLong(snapshot.summary(), "total-delete-files", 0) <= inUse.size()) {
                return 0;
            }
            Delta delta = new Delta(table);
            int dropped = 0;
            for (ManifestFile manifest : snapshot.deleteManifests(table.io())) {
                try (CloseableIterable<DeleteFile> files =
                        ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs())) {
                    for (DeleteFile file : files) {
                        if (!inUse.contains(LiveFile.identity(file))) {
                            delta.remove(file);
                            dropped++;
                        }
                    }
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
            if (dropped > 0) {
                live.rewrite(delta, base -> guard.accept(live, base));
            }
            return dropped;
        }
    }

    private int expire(LiveTable live, Table view) {
        view.refresh();
        long epoch = commits.epoch();
        double slack = policy.equals(CompactionPolicy.BUSY) ? 0.2 : 0;
        return SnapshotExpiry.expire(view, slack, base -> {
            if (CommitStamp.of(base.properties()).epoch() != epoch) {
                guard.accept(live, base);
            }
        });
    }
}
