package io.annals.store.catalog;

import io.annals.connectors.iceberg.LocalFileIO;
import io.annals.core.problem.UserException;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteTablePathUtil;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DeleteSchemaUtil;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.parquet.Parquet;

/**
 * Writes the files of one table that name other files, with the paths of a new folder in place of the old one's. Every
 * snapshot is kept. The old files are read from their copies in the new folder, and the new ones go to a staging folder.
 */
final class PathRewriter {
    private static final ParquetDeletes DELETES = new ParquetDeletes();

    private final String from;
    private final String to;
    private final String staging;
    private final FileIO io = new CopyReader();
    private final Map<String, Long> manifestLengths = new HashMap<>();
    private final Map<String, Long> deleteFileSizes = new HashMap<>();

    PathRewriter(String from, String to, String staging) {
        this.from = from;
        this.to = to;
        this.staging = staging;
    }

    /** Returns the new location of the metadata file. */
    String rewrite(String metadataLocation) throws IOException {
        TableMetadata metadata = TableMetadataParser.read(io, metadataLocation);
        metadata.properties().forEach((name, value) -> {
            if (name.matches("write\\..*\\.path")) {
                moved(value);
            }
        });
        for (Snapshot snapshot : metadata.snapshots()) {
            for (ManifestFile manifest : snapshot.allManifests(io)) {
                if (!manifestLengths.containsKey(manifest.path())) {
                    rewrite(manifest, metadata);
                }
            }
            String list = staged(snapshot.manifestListLocation()).location();
            RewriteTablePathUtil.rewriteManifestList(snapshot, io, metadata, manifestLengths, from, to, staging, list);
        }
        TableMetadata rewritten = RewriteTablePathUtil.replacePaths(metadata, from, to);
        if (metadata.properties().containsKey(StoredProperties.ROLE)) {
            // Earlier state may hold commits of files in the old folder, so a new epoch makes it stale.
            Map<String, String> properties = new HashMap<>(rewritten.properties());
            long epoch = CommitStamp.of(properties).epoch() + 1;
            properties.putAll(CommitStamp.first(epoch).properties());
            rewritten = rewritten.replaceProperties(properties);
        }
        TableMetadataParser.write(rewritten, staged(metadataLocation));
        return moved(metadataLocation);
    }

    private void rewrite(ManifestFile manifest, TableMetadata table) throws IOException {
        Map<Integer, PartitionSpec> specs = table.specsById();
        int format = table.formatVersion();

        RewriteTablePathUtil.RewriteResult<?> result;
        if (manifest.content() == ManifestContent.DATA) {
            try (ManifestReader<DataFile> files = ManifestFiles.read(manifest, io, specs)) {
                files.forEach(file -> io.newInputFile(file.location())); // This refuses a copy that lacks a file.
            }
            OutputFile out = staged(manifest.path());
            result = RewriteTablePathUtil.rewriteDataManifest(manifest, Set.of(), out, io, format, specs, from, to);
        } else {
            try (ManifestReader<DeleteFile> files = ManifestFiles.readDeleteManifest(manifest, io, specs)) {
                for (DeleteFile file : files) {
                    if (file.content() == FileContent.POSITION_DELETES
                            && !deleteFileSizes.containsKey(file.location())) {
                        long size = RewriteTablePathUtil.rewritePositionDelete(
                                file, staged(file.location()), io, specs.get(file.specId()), from, to, DELETES);
                        deleteFileSizes.put(file.location(), size);
                    }
                }
            }
            result = RewriteTablePathUtil.rewriteDeleteManifest(
                    manifest, Set.of(), staged(manifest.path()), io, format, specs, from, to, staging, deleteFileSizes);
        }
        manifestLengths.putAll(result.rewrittenManifestLengths());
    }

    private String moved(String location) {
        if (!location.startsWith(from + "/")) {
            throw new UserException("A table in " + to + " has files at " + location
                    + ", outside of its warehouse, so a copy would share them with the original. Nothing was changed."
                    + " Move the project back, or load the history into a new table with 'annals load --versions'.");
        }
        return RewriteTablePathUtil.newPath(location, from, to);
    }

    private OutputFile staged(String location) {
        return io.newOutputFile(RewriteTablePathUtil.newPath(location, from, staging));
    }

    private final class CopyReader implements FileIO {
        private final LocalFileIO local = new LocalFileIO();

        @Override
        public InputFile newInputFile(String location) {
            InputFile copy = local.newInputFile(moved(location));
            if (!copy.exists()) {
                throw new UserException(copy.location() + " is missing, so this copy of the warehouse is not whole."
                        + " Nothing was changed. Copy it again while nothing writes to it.");
            }
            return copy;
        }

        @Override
        public OutputFile newOutputFile(String location) {
            return local.newOutputFile(location);
        }

        @Override
        public void deleteFile(String location) {
            throw new UnsupportedOperationException("A relocation deletes nothing");
        }
    }

    private static final class ParquetDeletes implements RewriteTablePathUtil.PositionDeleteReaderWriter {
        @Override
        public CloseableIterable<Record> reader(InputFile file, FileFormat format, PartitionSpec spec) {
            Schema schema = DeleteSchemaUtil.posDeleteReadSchema(spec.schema());
            return Parquet.read(file)
                    .project(schema)
                    .createReaderFunc(stored -> GenericParquetReaders.buildReader(schema, stored))
                    .build();
        }

        @Override
        public PositionDeleteWriter<Record> writer(
                OutputFile file, FileFormat format, PartitionSpec spec, StructLike partition) throws IOException {
            return Parquet.writeDeletes(file)
                    .withSpec(spec)
                    .withPartition(partition)
                    .metricsConfig(MetricsConfig.forPositionDelete())
                    .buildPositionWriter();
        }
    }
}
