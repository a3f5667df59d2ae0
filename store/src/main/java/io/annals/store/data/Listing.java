package io.annals.store.data;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.apache.iceberg.util.LocationUtil;

/** Lists the files in a folder of a store, or in a manifest. */
public final class Listing {
    private Listing() {}

    /** The files at any depth, with whole locations. Azure's client gives them without their container. */
    public static Stream<FileInfo> below(SupportsPrefixOperations store, String folder) {
        String prefix = LocationUtil.stripTrailingSlash(folder) + "/";
        String root = prefix.replaceFirst("^(\\w+://[^/]+/).*", "$1");
        return StreamSupport.stream(store.listPrefix(prefix).spliterator(), false)
                .map(file -> file.location().matches("(?s)(/|\\w+:/).*")
                        ? file
                        : new FileInfo(root + file.location(), file.size(), file.createdAtMillis()));
    }

    /** Visits the live data files or delete files of one of a table's manifests. */
    public static void inManifest(Table table, ManifestFile manifest, Consumer<ContentFile<?>> out) {
        try (ManifestReader<?> files = manifest.content() == ManifestContent.DATA
                ? ManifestFiles.read(manifest, table.io(), table.specs())
                : ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs())) {
            files.forEach(out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
