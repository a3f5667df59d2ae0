package io.annals.store.rewrite;

import io.annals.core.problem.AnnalsException;
import io.annals.store.StoreSnapshot;
import io.annals.store.data.Listing;
import io.annals.store.data.RollingDataWriter;
import io.annals.store.history.Round;
import java.io.CharConversionException;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipException;
import org.apache.commons.io.FilenameUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.apache.iceberg.shaded.com.fasterxml.jackson.core.JsonProcessingException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The files in a table's folders that none of its snapshots uses, and which of them Annals may delete. */
record UnusedFiles(Table table) {
    private static final Logger LOG = LoggerFactory.getLogger(UnusedFiles.class);
    private static final Pattern METADATA = Pattern.compile(".*\\.metadata\\.json(\\.gz)?");
    private static final Pattern CONTENT = Pattern.compile("[^.].*\\.(parquet|avro|orc|puffin|" + Round.ENDING + ")");

    /** Twice as long as Iceberg goes on trying a commit, with the manifests that it first wrote. */
    private static final long COMMIT_PATIENCE_MILLIS = 2L * TableProperties.COMMIT_TOTAL_RETRY_TIME_MS_DEFAULT;

    private static final List<Class<? extends IOException>> SIGNS_OF_A_TORN_FILE = List.of(
            JsonProcessingException.class, EOFException.class, ZipException.class, CharConversionException.class);

    /** A file that no snapshot uses. */
    record Unused(FileInfo file, boolean isManifest, boolean isOwn) {
        String location() {
            return file.location();
        }

        /**
         * Whether no writer can still commit it, given that Annals cannot commit what it wrote up to a time. Another engine may be about
         * to commit its data files, and any manifest may be another engine's.
         */
        boolean isDeadBy(long millis, long now) {
            return file.createdAtMillis() <= millis
                    && (isManifest ? now - file.createdAtMillis() > COMMIT_PATIENCE_MILLIS : isOwn);
        }
    }

    /** Null if the store does not list its files. A table that was renamed shares its folder with the next of its old name. */
    @Nullable
    List<Unused> find() {
        Map<String, FileInfo> files = list();
        if (files == null) {
            return null;
        }
        boolean shared = files.keySet().stream()
                .filter(location -> METADATA.matcher(location).matches())
                .anyMatch(this::isAnotherTables);
        table.refresh();
        // A store may list a file under another spelling of its path than the manifests have.
        Set<String> used = usedLocations().stream().map(FilenameUtils::getName).collect(Collectors.toSet());
        List<Unused> unused = new ArrayList<>();
        files.forEach((location, file) -> {
            String name = FilenameUtils.getName(location);
            boolean own = name.contains(RollingDataWriter.signature(table));
            // Statistics are in Puffin files too, and no snapshot lists those.
            if (!used.contains(name) && CONTENT.matcher(name).matches() && (own || !name.endsWith(".puffin"))) {
                unused.add(new Unused(file, !shared && location.endsWith("/metadata/" + name), own));
            }
        });
        return unused;
    }

    /** Whether any row of an unused file of the journal passes a test. The last argument is the answer for a file that cannot be read. */
    static boolean mayHave(StoreSnapshot tables, Unused unused, Predicate<byte[]> test, boolean ifTorn) {
        try {
            DataFile file = DataFiles.builder(PartitionSpec.unpartitioned())
                    .withPath(unused.location())
                    .withFileSizeInBytes(unused.file.size())
                    .withRecordCount(1)
                    .build();
            return tables.target().journal().anyMatch(file, List.of(), test);
        } catch (RuntimeException e) {
            return ifTorn;
        }
    }

    boolean delete(String location) {
        try {
            table.io().deleteFile(location);
        } catch (RuntimeException e) {
            LOG.warn("Cannot delete {}: {}", location, AnnalsException.reason(e));
        }
        // Azure's client does not report a failure.
        return !table.io().newInputFile(location).exists();
    }

    Set<String> usedLocations() {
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
}
