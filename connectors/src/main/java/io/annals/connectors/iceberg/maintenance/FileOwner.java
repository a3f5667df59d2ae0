package io.annals.connectors.iceberg.maintenance;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.connectors.iceberg.commit.Prepared;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.connectors.iceberg.data.DataFileJson;
import io.annals.connectors.iceberg.data.Delta;
import io.annals.connectors.iceberg.data.FileChanges;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.data.Leftovers;
import io.annals.connectors.iceberg.data.LiveFile;
import io.annals.connectors.iceberg.history.Round;
import io.annals.connectors.iceberg.lookup.FileIndexes;
import io.annals.connectors.iceberg.lookup.PositionResolver;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The part of a table's commits that grows with the data, for the files of one subtask's key groups: it finds the positions of
 * removed rows, writes the delete files, and compacts.
 *
 * <p>It works on its own picture of those files, which it reads from the catalog only at first and after a surprise. Nothing
 * rests on that picture being right. The committer checks what it has seen of each file, and can do it all again from the rounds.
 * So whatever fails here is left to the committer. Only for the task's own thread.
 */
public final class FileOwner implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(FileOwner.class);

    private final KeyGroups groups;
    private final Landings landings;
    private final Runnable onFailure;
    private final FileIndexes indexes;
    private final OwnedFiles history;
    private final OwnedFiles journal;

    private HistoryTables tables;
    private PositionResolver resolver;

    /** The tables that the picture was read from, and the checkpoint that had landed by then; null if there is no picture. */
    private @Nullable HistoryTables pictured;

    private long picturedAt;
    private long lastSent = -1;
    private boolean resting;

    /** What the rounds since the last checkpoint come to. The delta is null if they are left to the committer. */
    private WriteResult written = WriteResult.NOTHING;

    private final List<Round> unresolved = new ArrayList<>();
    private @Nullable Delta delta;

    /** The indexes may outlast it. It tells of each compaction that has failed. */
    public FileOwner(
            HistoryTables tables, KeyGroups groups, FileIndexes indexes, Landings landings, Runnable onFailure) {
        this.tables = tables.share();
        this.groups = groups;
        this.landings = landings;
        this.onFailure = onFailure;
        this.indexes = indexes;
        resolver = resolverFor(tables, indexes);
        history = new OwnedFiles(Compaction.Role.HISTORY, this.tables);
        journal = new OwnedFiles(Compaction.Role.JOURNAL, this.tables);
    }

    /**
     * The rounds from here on have a newer schema. Files' bounds and partitions are read by their columns' types, which may
     * have widened, so the picture is read again. Rounds that were resolved with the old one are left to the committer.
     */
    public void follow(HistoryTables wider) {
        delta = null;
        forgetPicture();
        tables.close();
        tables = wider.share();
    }

    /** Takes the files of a round. */
    public void add(WriteResult files) {
        if (written.isEmpty()) {
            attempt(this::begin);
        }
        for (Round round : files.rounds()) {
            attempt(() -> resolve(round));
        }
        written = written.and(new WriteResult(
                files.journalFiles(),
                files.offsets(),
                files.rounds().stream()
                        .map(round -> round.stored(history.table()))
                        .toList()));
    }

    /** Ends a checkpoint's part, and gives it unless it is empty. */
    public Optional<Prepared> prepare(long checkpoint) {
        FileChanges deletes = written.isEmpty() ? FileChanges.NONE : writeDeletes(checkpoint);
        Prepared part = new Prepared(
                groups,
                written,
                deletes,
                delta == null ? written.rounds() : List.copyOf(unresolved),
                finishCompaction(history, checkpoint),
                finishCompaction(journal, checkpoint));
        clearPart();
        lastSent = part.isEmpty() ? lastSent : checkpoint;
        return Optional.of(part).filter(some -> !some.isEmpty());
    }

    /** Begins to copy files. It is for when a checkpoint is complete, so that the two do not compete. */
    public void startCompaction() {
        try {
            if (mayCompact()) {
                Stream.of(history, journal).forEach(OwnedFiles::startCompaction);
            }
        } catch (RuntimeException e) {
            failCompaction(e);
        }
    }

    /** Ends compacting for good, and deletes what was under way. */
    public void rest() {
        resting = true;
        Stream.of(history, journal).forEach(OwnedFiles::stopCompaction);
    }

    /** Ends compacting, and deletes the files of the rounds since the last checkpoint, which nobody else knows of. */
    public void abandon() {
        rest();
        forgetPicture();
        written.discard(tables);
        Leftovers.delete(tables.history(), written.removalsFiles().stream());
        clearPart();
    }

    @Override
    public void close() {
        try {
            abandon();
        } finally {
            tables.close();
        }
    }

    private static PositionResolver resolverFor(HistoryTables tables, FileIndexes indexes) {
        return new PositionResolver(tables.history(), tables.name(), tables.tableSchema(), indexes);
    }

    private void clearPart() {
        written = WriteResult.NOTHING;
        unresolved.clear();
        delta = null;
    }

    private void begin() {
        if (!isSure() && landings.await(lastSent)) {
            picturedAt = landings.landed();
            pictured = tables.locator().open();
            resolver = resolverFor(pictured, indexes);
            history.plan(pictured, groups);
            journal.plan(pictured, groups);
        }
        delta = pictured == null ? null : new Delta(history.table());
    }

    private boolean isSure() {
        if (landings.refused() > picturedAt) {
            forgetPicture();
        }
        return pictured != null;
    }

    private void resolve(Round round) {
        if (delta != null) {
            List<LiveFile> files = new ArrayList<>(history.files().values());
            files.addAll(delta.added());
            unresolved.add(round.with(resolver.removeFound(round.readRemovals(history.table()), files, delta)));
            delta.add(DataFileJson.read(history.table(), round.files()));
        }
    }

    private FileChanges writeDeletes(long checkpoint) {
        try {
            if (delta != null) {
                Delta entries =
                        new Delta(journal.table()).add(DataFileJson.read(journal.table(), written.journalFiles()));
                FileChanges deletes = delta.prepare(List.of());
                history.apply(checkpoint, delta);
                journal.apply(checkpoint, entries);
                indexes.keepOnly(history.files().keySet());
                return deletes;
            }
        } catch (RuntimeException e) {
            giveUp(e);
        }
        return FileChanges.NONE;
    }

    private FileChanges finishCompaction(OwnedFiles owned, long checkpoint) {
        owned.landed(landings.landed());
        try {
            return isSure() && mayCompact() ? owned.finishCompaction(checkpoint, resolver) : FileChanges.NONE;
        } catch (RuntimeException e) {
            failCompaction(e);
            forgetPicture();
            return FileChanges.NONE;
        }
    }

    private boolean mayCompact() {
        return !resting && pictured != null && StoredProperties.isMaintained(pictured.history());
    }

    private void failCompaction(RuntimeException failure) {
        LOG.warn("Compacting {} failed, and is tried again after a commit", tables.name(), failure);
        onFailure.run();
    }

    private void attempt(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            giveUp(e);
        }
    }

    private void giveUp(RuntimeException failure) {
        LOG.warn("A subtask leaves this checkpoint's deletes in {} to the committer", tables.name(), failure);
        delta = null;
        forgetPicture();
    }

    /** Copies could not be swapped in until the next round, and would look like orphans if that took long. */
    private void forgetPicture() {
        if (pictured != null) {
            Stream.of(history, journal).forEach(OwnedFiles::stopCompaction);
            pictured.close();
            pictured = null;
        }
    }
}
