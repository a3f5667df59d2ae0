package io.annals.store.data;

import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.apache.iceberg.util.LocationUtil;

/** Lists a folder of a store. */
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
}
