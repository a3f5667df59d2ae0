package io.annals.store.rewrite;

import io.annals.core.Words;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UserException;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableDefinition;
import io.annals.store.catalog.TableRole;
import io.annals.store.commit.Fence;
import io.annals.store.commit.GuardedCommit;
import io.annals.store.compaction.SnapshotExpiry;
import io.annals.store.data.Listing;
import io.annals.store.data.RollingDataWriter;
import io.annals.store.history.Round;
import io.annals.store.iceberg.IcebergCommitter;
import io.annals.store.iceberg.UncommittedFiles;
import java.io.CharConversionException;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipException;
import org.apache.commons.io.FilenameUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestWriter;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteManifests;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.apache.iceberg.relocated.com.google.common.collect.Iterables;
import org.apache.iceberg.shaded.com.fasterxml.jackson.core.JsonProcessingException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Removes all of a table but its current rows: earlier snapshots, their files, and what manifests remember of those. */
public record Purge(Table table, String name, Fence fence, Predicate<FileInfo> harmless) {
    private static final Logger LOG = LoggerFactory.getLogger(Purge.class);
    private static final Pattern METADATA = Pattern.compile(".*\\.metadata\\.json(\\.gz)?");
    private static final Pattern CONTENT = Pattern.compile("[^.].*\\.(parquet|avro|orc|" + Round.ENDING + ")");

    /** Twice as long as Iceberg goes on trying a commit, with the manifests that it first wrote. */
    private static final long COMMIT_PATIENCE_MILLIS = 2L * TableProperties.COMMIT_TOTAL_RETRY_TIME_MS_DEFAULT;

    private static final List<Class<? extends IOException>> SIGNS_OF_A_TORN_FILE = List.of(
            JsonProcessingException.class, EOFException.class, ZipException.class, CharConversionException.class);

    /**
     * What a purge has had to leave.
     *
     * @param outOfReach a sentence for the user about each thing that had to stay
     * @param needsAnotherRun whether a later purge can remove any of those
     */
    public record Result(List<String> outOfReach, boolean needsAnotherRun) {}

    public static boolean isAllowed(StoreSnapshot tables) {
        return Stream.concat(Stream.of(tables.journal()), tables.history().stream())
                .allMatch(table -> SnapshotExpiry.isAllowed(table.properties()));
    }

    public static void checkAllowed(StoreSnapshot tables) {
        if (!isAllowed(tables)) {
            throw new UserException(
                    tables.name() + " or its journal has gc.enabled = false, so no file of it may be deleted."
                            + " Set that to true under 'properties', and run 'annals rebuild' first. Nothing was changed.");
        }
    }

    /**
     * Purges both tables.
     *
     * @param claimedAt a time, in milliseconds, such that no file that Annals wrote before it can still be committed
     */
    public static Result run(StoreWriter writer, long claimedAt) {
        IcebergCommitter committer = (IcebergCommitter) writer.committer();
        StoreSnapshot tables = writer.snapshot();
        Fence fence = new Fence(tables.name(), writer.epoch(), null);
        List<String> left = new ArrayList<>();
        Predicate<byte[]> isErased = UncommittedFiles.erasedRows(tables);
        boolean dropped = tables.journal().properties().containsKey(StoredProperties.DROPPED);
        Table history = committer.live(TableRole.HISTORY).table();
        Table journal = committer.live(TableRole.JOURNAL).table();
        String journalName = tables.name() + TableDefinition.JOURNAL_SUFFIX;
        boolean again = new Purge(history, tables.name(), fence, file -> false).run(claimedAt, left);
        again |= new Purge(journal, journalName, fence, file -> !dropped && hasNothingErased(tables, isErased, file))
                .run(claimedAt, left);
        return new Result(left, again);
    }

    /** An unused file of the journal may be pending in a savepoint. For a sink it is the only copy of its rows. */
    private static boolean hasNothingErased(StoreSnapshot tables, Predicate<byte[]> isErased, FileInfo unused) {
        try {
            DataFile file = DataFiles.builder(PartitionSpec.unpartitioned())
                    .withPath(unused.location())
                    .withFileSizeInBytes(unused.size())
                    .withRecordCount(1)
                    .build();
            return !tables.target().journal().anyMatch(file, List.of(), isErased);
        } catch (RuntimeException e) {
            return false; // A crash has torn it.
        }
    }

    /** Returns whether a later purge can remove anything that this one has added to {@code left}. */
    private boolean run(long claimedAt, List<String> left) {
        table.refresh();
        Set<String> before = usedLocations();
        Consumer<Table> expireAll = guarded -> SnapshotExpiry.expireBefore(guarded, Long.MAX_VALUE)
                .retainLast(1)
                .commit();
        GuardedCommit.retry(table, () -> GuardedCommit.attempt(table, fence, this::forgetRemovedFiles));
        GuardedCommit.retry(table, () -> GuardedCommit.attempt(table, fence, expireAll));
        table.refresh();
        boolean keptByRefs = table.refs().size() > 1 || Iterables.size(table.snapshots()) > 1;
        if (keptByRefs) {
            left.add("Earlier snapshots of " + name + ", which these tags or branches keep: "
                    + String.join(", ", new TreeSet<>(table.refs().keySet()))
                    + ". Drop the others than main, and run this command again.");
        }
        Map<String, FileInfo> files = list();
        if (files == null) {
            before.removeAll(usedLocations());
            before.stream()
                    .filter(location -> table.io().newInputFile(location).exists())
                    .findFirst()
                    .ifPresent(location -> left.add(undeleted("Files", location)));
            left.add("Files that a crash or an earlier command may have left in " + table.location()
                    + ", which cannot be listed.");
            return keptByRefs;
        }
        List<String> undeleted = new ArrayList<>();
        boolean shared = files.keySet().stream()
                .filter(location -> METADATA.matcher(location).matches())
                .anyMatch(this::isAnotherTables);
        Predicate<String> isManifest =
                location -> !shared && location.endsWith("/metadata/" + FilenameUtils.getName(location));
        List<String> strangers = sweep(files, isManifest, claimedAt, undeleted);
        if (!undeleted.isEmpty()) {
            left.add(undeleted(Words.count(undeleted.size(), "file"), undeleted.get(0)));
        }
        boolean youngManifests = strangers.stream().anyMatch(isManifest);
        if (!strangers.isEmpty()) {
            left.add(Words.count(strangers.size(), "file") + " that " + name
                    + " does not use and that may be another writer's, such as " + strangers.get(0)
                    + (youngManifests
                            ? ". Running this command again in an hour removes those that are manifests."
                            : "."));
        }
        return keptByRefs || youngManifests;
    }

    private String undeleted(String files, String example) {
        return files + " that " + name + " no longer uses, and that the store did not delete, such as " + example
                + ". They may hold what was removed, until the store's own removal of unreferenced files has run.";
    }

    /** The files in the table's folders, or null if the store does not list them. */
    private @Nullable Map<String, FileInfo> list() {
        if (!(table.io() instanceof SupportsPrefixOperations store)) {
            return null;
        }
        Map<String, FileInfo> files = new TreeMap<>();
        try {
            String data = table.properties().get(TableProperties.WRITE_DATA_LOCATION);
            String metadata = table.properties().get(TableProperties.WRITE_METADATA_LOCATION);
            Stream.of(table.location(), data, metadata)
                    .filter(Objects::nonNull)
                    .forEach(folder -> Listing.below(store, folder).forEach(file -> files.put(file.location(), file)));
            return files;
        } catch (RuntimeException e) {
            LOG.warn("Cannot list {}: {}", table.location(), AnnalsException.reason(e));
            return null;
        }
    }

    /** A manifest goes on listing the files that a commit has removed, with their bounds and partition values. */
    private void forgetRemovedFiles(Table guarded) {
        RewriteManifests rewrite = guarded.rewriteManifests();
        for (ManifestFile manifest : guarded.currentSnapshot().allManifests(table.io())) {
            if (manifest.hasDeletedFiles()) {
                rewrite.deleteManifest(manifest);
                if (manifest.hasAddedFiles() || manifest.hasExistingFiles()) {
                    rewrite.addManifest(copyLive(manifest));
                }
            }
        }
        rewrite.commit();
    }

    private ManifestFile copyLive(ManifestFile manifest) {
        int format = TableUtil.formatVersion(table);
        PartitionSpec spec = table.specs().get(manifest.partitionSpecId());
        String location =
                ((HasTableOperations) table).operations().metadataFileLocation(UUID.randomUUID() + "-m0.avro");
        EncryptedOutputFile out = table.encryption().encrypt(table.io().newOutputFile(location));
        return manifest.content() == ManifestContent.DATA
                ? copyLive(manifest, DataFile.class, ManifestFiles.write(format, spec, out, null))
                : copyLive(manifest, DeleteFile.class, ManifestFiles.writeDeleteManifest(format, spec, out, null));
    }

    private <F extends ContentFile<F>> ManifestFile copyLive(
            ManifestFile manifest, Class<F> kind, ManifestWriter<F> out) {
        try (out) {
            Listing.inManifest(table, manifest, file -> {
                F live = kind.cast(file);
                out.existing(live, manifest.snapshotId(), live.dataSequenceNumber(), live.fileSequenceNumber());
            });
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return out.toManifestFile();
    }

    /**
     * Deletes what crashes have left, and returns the unused files that it must not touch. Another engine may be
     * about to commit its data files, and a table that was renamed shares its folder with the next of its old name.
     */
    private List<String> sweep(
            Map<String, FileInfo> files, Predicate<String> isManifest, long claimedAt, List<String> undeleted) {
        table.refresh();
        // A store may list a file under another spelling of its path than the manifests have.
        Set<String> used = usedLocations().stream().map(FilenameUtils::getName).collect(Collectors.toSet());
        List<String> strangers = new ArrayList<>();
        files.forEach((location, file) -> {
            String fileName = FilenameUtils.getName(location);
            if (used.contains(fileName) || !CONTENT.matcher(fileName).matches()) {
                return;
            }
            boolean manifest = isManifest.test(location);
            long age = claimedAt - file.createdAtMillis();
            if (manifest
                    ? age > COMMIT_PATIENCE_MILLIS
                    : age >= 0 && fileName.contains(RollingDataWriter.signature(table))) {
                if ((manifest || !harmless.test(file)) && !delete(location)) {
                    undeleted.add(location);
                }
            } else {
                strangers.add(location);
            }
        });
        return strangers;
    }

    /** A metadata file that cannot be read may be any table's, unless a crash has torn it: then it was never committed. */
    private boolean isAnotherTables(String metadata) {
        try {
            String uuid = TableMetadataParser.read(table.io(), metadata).uuid();
            return !uuid.equals(table.uuid().toString());
        } catch (NotFoundException e) {
            return false;
        } catch (RuntimeException e) {
            boolean torn = SIGNS_OF_A_TORN_FILE.stream().anyMatch(kind -> ExceptionUtils.indexOfType(e, kind) >= 0);
            return !torn && table.io().newInputFile(metadata).getLength() > 0;
        }
    }

    private boolean delete(String location) {
        try {
            table.io().deleteFile(location);
        } catch (RuntimeException e) {
            LOG.warn("Cannot delete {}: {}", location, AnnalsException.reason(e));
        }
        // Azure's client does not report a failure.
        return !table.io().newInputFile(location).exists();
    }

    private Set<String> usedLocations() {
        Set<ManifestFile> manifests = new HashSet<>();
        Set<String> locations = new TreeSet<>();
        for (Snapshot snapshot : table.snapshots()) {
            locations.add(snapshot.manifestListLocation());
            manifests.addAll(snapshot.allManifests(table.io()));
        }
        for (ManifestFile manifest : manifests) {
            locations.add(manifest.path());
            Listing.inManifest(table, manifest, file -> locations.add(file.location()));
        }
        return locations;
    }
}
