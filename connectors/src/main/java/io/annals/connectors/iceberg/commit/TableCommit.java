package io.annals.connectors.iceberg.commit;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.connectors.iceberg.data.DataFileJson;
import io.annals.connectors.iceberg.data.Delta;
import io.annals.connectors.iceberg.data.FileChanges;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.iceberg.data.Leftovers;
import io.annals.connectors.iceberg.data.LiveFile;
import io.annals.connectors.iceberg.history.Round;
import io.annals.connectors.iceberg.history.RowIdentifier;
import io.annals.connectors.iceberg.lookup.FileIndexes;
import io.annals.connectors.iceberg.lookup.PositionResolver;
import io.annals.core.Json;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;

/**
 * The one way by which content reaches a history and its journal. It assumes:
 *
 * <ul>
 *   <li>The journal commits first. Until the history follows, their {@code annals.content} differ, and whoever writes next
 *       repairs that.
 *   <li>Any commit may be tried again after it has landed. It then finds its stamp, and is skipped.
 *   <li>Its monitor is also the lock under which maintenance picks and swaps files, since both use the same pictures of them.
 * </ul>
 */
public final class TableCommit implements AutoCloseable {

    /** The files that a replay read are no longer the table's, so the positions that it found are void. */
    public static final class CompactedException extends UserException {
        CompactedException(String table) {
            super("Another engine keeps compacting " + table + ". Pause that, and run 'annals rebuild'.");
        }
    }

    /** A file was deleted while it waited for its commit. */
    public static final class MissingFileException extends UserException {
        public MissingFileException(String location, String table) {
            super(location + " was written for " + table
                    + ", but has been deleted before its commit, by an erasure or"
                    + " as an orphan. Start again; a sink must start without state, and with its source set back.");
        }
    }

    private final HistoryTables tables;
    private final Fence fence;
    private final LiveTable journal;
    private final LiveTable history;
    private final FileIndexes indexes = new FileIndexes(FileUtils.getTempDirectory());
    private final PositionResolver resolver;
    private final String run = UUID.randomUUID().toString();

    public TableCommit(HistoryTables tables, Fence fence) {
        this.tables = tables;
        this.fence = fence;
        journal = new LiveTable(tables.journal(), fence);
        history = new LiveTable(tables.history(), fence);
        resolver = new PositionResolver(tables.history(), tables.name(), tables.tableSchema(), indexes);
    }

    /** Commits a checkpoint, or whichever half of it has not landed yet. */
    public void commit(Committable commit) {
        commit(commit, List.of(Prepared.of(commit.written())));
    }

    /** As above, with the parts that it is made of. Returns false if the work of any no longer held, and was done again. */
    public synchronized boolean commit(Committable commit, List<Prepared> parts) {
        WriteResult written = commit.written();
        Map<String, String> forHistory = written.rounds().isEmpty() ? Map.of() : content(commit.stamp());
        Map<String, String> properties = ofJournal(forHistory);
        properties.put(StoredProperties.OFFSETS, Json.write(commit.after().offsets()));
        if (!commit.before().journal().run().equals(commit.stamp().run())) {
            properties.put(
                    StoredProperties.JOB_COMMITS,
                    JobCommits.of(journal.table().properties()).json());
        }
        journal.commit(
                commit.before().journal(),
                commit.stamp(),
                properties,
                () -> appended(new Delta(journal.table()), written));
        List<Prepared> outdated = new ArrayList<>();
        if (!written.rounds().isEmpty()) {
            history.commit(commit.before().history(), commit.stamp(), forHistory, () -> resolve(parts, outdated));
            Leftovers.delete(history.table(), written.removalsFiles().stream());
            outdated.forEach(part -> part.deletes().discard(history.table()));
        }
        return outdated.isEmpty();
    }

    /** Commits the parts' compactions, or drops them. Returns false if it has dropped any. */
    public synchronized boolean commitRewrites(List<Prepared> parts) {
        boolean all = rewrite(history, parts.stream().map(Prepared::historyRewrite));
        return rewrite(journal, parts.stream().map(Prepared::journalRewrite)) && all;
    }

    /** Deletes the files of compactions that have not been offered to {@link #commitRewrites}, and will not be. */
    public void discardRewrites(Prepared part) {
        part.historyRewrite().discard(history.table());
        part.journalRewrite().discard(journal.table());
    }

    /** Gives back the local disk that it has taken. */
    @Override
    public void close() {
        indexes.close();
    }

    /** Commits entries in place of a checkpoint's that a claim has fenced. They count as that one, and leave the history behind. */
    public synchronized void commitInPlaceOf(CommitStamp fenced, WriteResult written) {
        Map<String, String> properties =
                ofJournal(Map.of(StoredProperties.CONTENT, fence.epoch() + "." + fenced.run() + fenced.number()));
        properties.put(
                StoredProperties.JOB_COMMITS,
                JobCommits.of(journal.table().properties()).and(fenced).json());
        journal.commit(
                stamp(journal),
                found -> JobCommits.of(found).includes(fenced),
                properties,
                () -> appended(new Delta(journal.table()), written));
    }

    /** Commits a command's entries. From here on the history is behind, until {@link #commitHistory}. */
    public void commitJournal(WriteResult written) {
        commitJournal(written, live -> new Delta(live.table()));
    }

    /** As above, together with a change of the files that are there. */
    public synchronized void commitJournal(WriteResult written, Function<LiveTable, Delta> change) {
        CommitStamp stamp = stamp(journal).next(run);
        journal.commit(
                stamp(journal), stamp, ofJournal(content(stamp)), () -> appended(change.apply(journal), written));
    }

    /** Commits a replay's difference: its files, and the positions to delete in each file that it read. */
    public void commitHistory(WriteResult written, Map<String, BitSet> positions) {
        commitHistory(live -> {
            Delta delta = resolve(List.of(Prepared.of(written)), new ArrayList<>());
            positions.forEach((location, dead) -> {
                LiveFile file = live.files().get(location);
                if (file == null) {
                    throw new CompactedException(tables.name());
                }
                delta.dying(file).or(file.liveAmong(dead));
            });
            return delta;
        });
    }

    /** Commits a change after which the history reflects the journal, under today's tracking. */
    public synchronized void commitHistory(Function<LiveTable, Delta> change) {
        Map<String, String> properties = new HashMap<>(Map.of(
                StoredProperties.TRACKING, Json.write(tables.tableSchema().tracking())));
        Optional.ofNullable(journal.table().properties().get(StoredProperties.CONTENT))
                .ifPresent(content -> properties.put(StoredProperties.CONTENT, content));
        CommitStamp after = stamp(history);
        CommitStamp stamp =
                new CommitStamp(fence.epoch(), run, Math.max(stamp(journal).number(), after.number() + 1));
        history.commit(after, stamp, properties, () -> change.apply(history));
    }

    /** Looks at the catalog, for a writer that has nothing to commit and would never learn that it has been replaced. */
    public synchronized void checkStillWriter() {
        tables.refresh();
        fence.check(journal.table());
        fence.check(history.table());
    }

    public HistoryTables tables() {
        return tables;
    }

    public Fence fence() {
        return fence;
    }

    public LiveTable journal() {
        return journal;
    }

    public LiveTable history() {
        return history;
    }

    public PositionResolver resolver() {
        return resolver;
    }

    private static Map<String, String> ofJournal(Map<String, String> properties) {
        Map<String, String> all = new HashMap<>(properties);
        all.put(StoredProperties.COMMITTED_AT, Long.toString(System.currentTimeMillis()));

        return all;
    }

    private Delta appended(Delta delta, WriteResult written) {
        return delta.add(existing(journal.table(), written.journalFiles()));
    }

    /** It notes the parts whose deletes do not hold. After an aborted checkpoint a subtask has two, of which one builds on the other. */
    private Delta resolve(List<Prepared> parts, List<Prepared> outdated) {
        Table table = history.table();
        Map<String, LiveFile> files = history.files();
        indexes.keepOnly(files.keySet());
        outdated.clear();
        Delta delta = new Delta(table);
        List<FileChanges> holding = new ArrayList<>();
        List<Round> rounds = new ArrayList<>();
        Map<KeyGroups, Long> counts =
                parts.stream().collect(Collectors.groupingBy(Prepared::owner, Collectors.counting()));
        for (Prepared part : parts) {
            if (requireNonNull(counts.get(part.owner())) == 1
                    && part.deletes().holdsFor(table, files, part.written().historyFiles())) {
                holding.add(part.deletes());
                rounds.addAll(part.unresolved());
            } else {
                outdated.add(part);
                rounds.addAll(part.written().rounds());
            }
        }
        Set<String> taken = holding.stream()
                .flatMap(changes -> changes.touched().stream())
                .map(FileChanges.Touched::location)
                .collect(Collectors.toSet());
        for (Round round : rounds) {
            checkExist(DataFileJson.anyMissing(table.io(), Stream.ofNullable(round.removalsFile())));
            List<RowIdentifier> removals = round.readRemovals(table);
            if (!removals.isEmpty()) {
                // A row that its subtask has not found is in a file that none owns, and those span more key groups.
                resolver.remove(
                        removals,
                        Stream.concat(files.values().stream(), delta.added().stream())
                                .filter(file -> !taken.contains(file.location()))
                                .sorted(Comparator.comparingInt(
                                        file -> -KeyGroups.of(file.data()).size()))
                                .toList(),
                        delta);
            }
            delta.add(existing(table, round.files()));
        }
        holding.forEach(changes -> delta.adopt(changes, files));
        return delta;
    }

    /** One that has been part of any attempt may have landed, so its files stay. */
    private boolean rewrite(LiveTable live, Stream<FileChanges> offered) {
        List<FileChanges> rewrites =
                offered.filter(changes -> !changes.isEmpty()).toList();
        Set<FileChanges> untried = new HashSet<>(rewrites);
        List<FileChanges> holding = new ArrayList<>();
        if (!rewrites.isEmpty() && StoredProperties.isMaintained(history.table())) {
            live.rewrite(() -> {
                holding.clear();
                rewrites.stream()
                        .filter(changes -> changes.holdsFor(live.table(), live.files(), List.of()))
                        .forEach(holding::add);
                holding.forEach(untried::remove);
                Delta delta = new Delta(live.table());
                holding.forEach(changes -> delta.adopt(changes, live.files()));
                return holding.isEmpty() ? Optional.empty() : Optional.of(delta);
            });
        }
        untried.forEach(changes -> changes.discard(live.table()));
        return holding.size() == rewrites.size();
    }

    private void checkExist(Optional<String> missing) {
        missing.ifPresent(location -> {
            throw new MissingFileException(location, tables.name());
        });
    }

    private List<DataFile> existing(Table table, List<String> json) {
        List<DataFile> files = DataFileJson.read(table, json);
        checkExist(DataFileJson.anyMissing(table, files));
        return files;
    }

    private static CommitStamp stamp(LiveTable of) {
        return CommitStamp.of(of.table().properties());
    }

    private static Map<String, String> content(CommitStamp stamp) {
        return Map.of(StoredProperties.CONTENT, stamp.epoch() + "." + stamp.number());
    }
}
