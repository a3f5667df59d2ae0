package io.annals.connectors.iceberg.maintenance;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.connectors.iceberg.commit.Fence;
import io.annals.connectors.iceberg.commit.LiveTable;
import io.annals.connectors.iceberg.commit.TableCommit;
import io.annals.connectors.iceberg.commit.TakenOverException;
import io.annals.connectors.iceberg.data.Delta;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.data.LiveFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.util.PropertyUtil;

/**
 * One pass that keeps a history and its journal healthy: it compacts files, drops dead delete files, and expires snapshots.
 * Iceberg merges manifests and drops old metadata as part of each commit. Nothing here touches a file that is
 * not committed yet, and state holds no positions, so no restore can be harmed.
 */
public final class Maintenance {

    /** What a pass did. */
    public record Report(int filesRewritten, int deleteFilesDropped, int snapshotsExpired) {}

    private final TableCommit commits;
    private final CompactionPolicy policy;
    private final Predicate<DataFile> concerned;

    /** The files that this pass has written, and those of them that another rewrite would only write again. */
    private final Set<String> produced = new HashSet<>();

    private final Set<String> settled = new HashSet<>();

    private Maintenance(TableCommit commits, CompactionPolicy policy, Predicate<DataFile> concerned) {
        this.commits = commits;
        this.policy = policy;
        this.concerned = concerned;
    }

    /** A thorough pass, as any other engine might make it. It is safe beside a writer. */
    public static Report thorough(HistoryTables tables) {
        try (TableCommit commits = new TableCommit(tables, Fence.beside(tables))) {
            return new Maintenance(commits, CompactionPolicy.AT_REST, file -> true).pass();
        }
    }

    /** A light pass, for a writer that has ended or is about to. */
    public static void light(HistoryTables tables) {
        tables.refresh();
        try (TableCommit commits = new TableCommit(tables, Fence.beside(tables))) {
            new Maintenance(commits, CompactionPolicy.IN_PASSING, file -> true).passIfEnabled();
        }
    }

    /** It leaves the files that one of so many subtasks owns to its {@link FileOwner}. */
    static void forJob(TableCommit commits, int subtasks) {
        new Maintenance(commits, CompactionPolicy.BUSY, file -> KeyGroups.isMixed(file, subtasks)).passIfEnabled();
    }

    private void passIfEnabled() {
        if (StoredProperties.isMaintained(commits.history().table())) {
            pass();
        }
    }

    private Report pass() {
        int rewritten = 0;
        int dropped = 0;
        int expired = 0;
        // Turn by turn, since a busy history may never run out of work.
        for (boolean more = true; more; ) {
            int files = compact(Compaction.Role.HISTORY, commits.history())
                    + compact(Compaction.Role.JOURNAL, commits.journal());
            dropped += dropDeadDeletes(commits.history());
            expired += expire(commits.history()) + expire(commits.journal());
            rewritten += files;
            more = files > 0;
        }
        return new Report(rewritten, dropped, expired);
    }

    private int compact(Compaction.Role role, LiveTable live) {
        Compaction compaction;
        Table table;
        synchronized (commits) {
            compaction = Compaction.pick(
                            role,
                            commits.tables(),
                            policy,
                            live.files().values().stream()
                                    .filter(file -> concerned.test(file.data()) && !settled.contains(file.location()))
                                    .toList())
                    .orElse(null);
            if (compaction == null) {
                return 0;
            }
            table = SerializableTable.copyOf(live.table());
        }
        compaction.copy(table, commits.tables().tableSchema());
        compaction.rewrites().forEach(this::note);
        try {
            synchronized (commits) {
                if (live.rewrite(() -> compaction.swap(live.table(), live.files(), commits.resolver()))) {
                    return compaction.rewrites().stream()
                            .mapToInt(rewrite -> rewrite.sources().size())
                            .sum();
                }
            }
        } catch (TakenOverException e) {
            // The swap was tried because its sources were still there, so it has not landed. The new writer may be
            // erasing.
            compaction.discard(table);
            throw e;
        }
        compaction.discard(table);
        return 0;
    }

    private void note(Rewrite rewrite) {
        List<String> written =
                rewrite.written().stream().map(DataFile::location).toList();
        if (written.size() >= rewrite.sources().size() && produced.containsAll(rewrite.sources())) {
            settled.addAll(written);
        }
        rewrite.sources().forEach(produced::remove);
        produced.addAll(written);
    }

    /** Annals' own delete files leave with their data files. Another engine's compaction may leave them behind. */
    private int dropDeadDeletes(LiveTable live) {
        synchronized (commits) {
            int dead = deadDeletes(live).size();
            if (dead > 0) {
                live.rewrite(() -> {
                    Delta delta = new Delta(live.table());
                    List<DeleteFile> files = deadDeletes(live);
                    files.forEach(delta::remove);
                    return files.isEmpty() ? Optional.empty() : Optional.of(delta);
                });
            }
            return dead;
        }
    }

    private static List<DeleteFile> deadDeletes(LiveTable live) {
        Table table = live.table();
        Set<String> inUse = live.files().values().stream()
                .flatMap(file -> file.deleteFiles().stream())
                .map(LiveFile::identity)
                .collect(Collectors.toSet());
        Snapshot snapshot = table.currentSnapshot();
        List<DeleteFile> dead = new ArrayList<>();
        if (snapshot != null
                && PropertyUtil.propertyAsLong(snapshot.summary(), "total-delete-files", 0) > inUse.size()) {
            for (ManifestFile manifest : snapshot.deleteManifests(table.io())) {
                try (CloseableIterable<DeleteFile> files =
                        ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs())) {
                    files.forEach(dead::add);
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
        }
        dead.removeIf(file -> inUse.contains(LiveFile.identity(file)));
        return dead;
    }

    /** Through a second view of the table, so that it reads manifests without holding commits up. */
    private int expire(LiveTable live) {
        if (!SnapshotExpiry.isDue(live.table(), policy.expirySlack())) {
            return 0;
        }
        try (HistoryTables view = commits.tables().locator().open()) {
            return SnapshotExpiry.expire(live == commits.history() ? view.history() : view.journal(), commits.fence());
        }
    }
}
