package io.annals.connectors.iceberg.maintenance;

import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.TableLocator;
import io.annals.connectors.iceberg.commit.Beat;
import io.annals.connectors.iceberg.commit.Prepared;
import io.annals.connectors.iceberg.commit.Writers;
import io.annals.connectors.iceberg.data.DataFileJson;
import io.annals.connectors.iceberg.data.Leftovers;
import io.annals.connectors.iceberg.journal.JournalScan;
import io.annals.core.journal.Erasures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.Tasks;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The files that one subtask has sent to the committer in an epoch, and has not heard of since. An erasure deletes the uncommitted
 * files that are there when it runs. A job that was frozen meanwhile may write the key to new ones, so it must delete those
 * itself. Its commit is fenced, which ends all its tasks, and each subtask then calls {@link #deleteIfErased}. Any thread may use it.
 */
public final class UnlandedFiles {
    private static final Logger LOG = LoggerFactory.getLogger(UnlandedFiles.class);

    private final TableLocator locator;
    private final long epoch;
    private final boolean sink;
    private final List<Map.Entry<Long, Prepared>> parts = new CopyOnWriteArrayList<>();

    /** A sink cannot read its rows again, so a file of its journal is kept unless it is known to hold an erased key. */
    public UnlandedFiles(TableLocator locator, long epoch, boolean sink) {
        this.locator = locator;
        this.epoch = epoch;
        this.sink = sink;
    }

    public long epoch() {
        return epoch;
    }

    public void add(long checkpoint, Prepared part) {
        if (!part.isEmpty()) {
            parts.add(Map.entry(checkpoint, part));
        }
    }

    /** All up to a checkpoint has been committed. */
    public void land(long checkpoint) {
        parts.removeIf(part -> part.getKey() <= checkpoint);
    }

    /** Without an erasure they stay, since a restore reads them to learn which keys its state has wrong. */
    public void deleteIfErased() {
        try {
            // An erasure that is under way deletes manifests that this may be reading.
            Tasks.range(parts.isEmpty() ? 0 : 1).retry(2).run(once -> {
                try (HistoryTables now = locator.find()) {
                    // Until the history has the new epoch, a commit may still land, and an erasure has yet to look for
                    // files.
                    if (now != null
                            && now.hasHistory()
                            && CommitStamp.of(now.history().properties()).epoch() > epoch) {
                        deleteIfErased(now);
                    }
                }
            });
        } catch (RuntimeException e) {
            LOG.warn(
                    "Uncommitted files of {} may be left. If a key was erased just now, erase it again",
                    locator.name(),
                    e);
        }
    }

    private void deleteIfErased(HistoryTables now) {
        // A command that is still at work may be an erasure that has not journaled its keys yet.
        boolean mayBeErasing = new Writers(now)
                .current()
                .filter(writer -> writer.role() == Beat.Role.COMMAND)
                .isPresent();
        now.refresh();
        JournalScan journal = now.scanJournal();
        Erasures erased = journal.erasures();
        if (!mayBeErasing && erased.lastEpoch() <= epoch) {
            return;
        }
        List<DataFile> entries = unused(now.journal(), part -> part.written().journalFiles());
        entries.removeIf(file -> sink && !holdsAny(now.journal(), journal, file, erased));
        entries.addAll(unused(now.journal(), part -> part.journalRewrite().added()));
        Leftovers.delete(now.journal(), entries.stream().map(DataFile::location));

        List<DataFile> versions = unused(
                now.history(),
                part -> Stream.of(
                                part.written().historyFiles(),
                                part.historyRewrite().added())
                        .flatMap(List::stream)
                        .toList());
        Leftovers.delete(now.history(), versions.stream().map(DataFile::location));
        Leftovers.delete(
                now.history(), parts.stream().flatMap(part -> part.getValue().written().removalsFiles().stream()));
    }

    /** A part may have landed just before the claim, so the table decides which of its files are unused. */
    private List<DataFile> unused(Table table, Function<Prepared, List<String>> files) {
        List<DataFile> unused = new ArrayList<>();
        parts.forEach(part -> unused.addAll(DataFileJson.read(table, files.apply(part.getValue()))));
        Set<ManifestFile> manifests = new HashSet<>();
        if (!unused.isEmpty()) {
            table.snapshots().forEach(snapshot -> manifests.addAll(snapshot.dataManifests(table.io())));
        }
        for (ManifestFile manifest : manifests) {
            try (ManifestReader<DataFile> used = ManifestFiles.read(manifest, table.io(), table.specs())) {
                used.forEach(file -> unused.removeIf(own -> own.location().equals(file.location())));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return unused;
    }

    private static boolean holdsAny(Table table, JournalScan journal, DataFile file, Erasures erased) {
        AtomicBoolean found = new AtomicBoolean();
        if (DataFileJson.anyMissing(table, List.of(file)).isEmpty()) {
            journal.readWritten(List.of(file), (key, entry) -> found.set(found.get() || erased.covers(key)));
        }
        return found.get();
    }
}
