package io.annals.store.catalog;

import io.annals.core.Clock;
import io.annals.core.problem.AnnalsException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.StorageCredential;
import org.apache.iceberg.io.SupportsStorageCredentials;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A table's files, by the credentials that its catalog vends. It loads the table again when half of their life has
 * passed. A serialized copy has none of them, and gets its own.
 */
final class VendedFileIO extends ForwardingFileIO {
    private static final Logger LOG = LoggerFactory.getLogger(VendedFileIO.class);
    private static final Pattern CREDENTIAL =
            Pattern.compile("s3\\.(access-key-id|session-token)|gcs\\.oauth2\\.token|adls\\.(sas-token\\..*|token)");

    /** Credentials whose expiry the catalog does not state are taken to last as long as AWS's shortest. */
    private static final long UNSTATED_MILLIS = TimeUnit.MINUTES.toMillis(15);

    private static final long MIN_MILLIS = 500;

    private record Lease(DelegateFileIO io, long renewAt, long expiresAt) {}

    private transient @Nullable Lease lease;

    /** The client from before the last renewal, which streams that were opened then may still use. */
    private transient @Nullable FileIO retired;

    /** The client that the table was loaded with. The catalog closes that one. */
    private final transient @Nullable FileIO borrowed;

    private VendedFileIO(CatalogSettings catalog, TableIdentifier table, DelegateFileIO first) {
        super(catalog, table);
        this.borrowed = first;
        this.lease = lease(first);
    }

    /** The table itself if its catalog has given it no credentials. */
    static Table renewing(CatalogSettings catalog, TableIdentifier name, Table loaded) {
        Predicate<Map.Entry<String, String>> isVended =
                property -> CREDENTIAL.matcher(property.getKey()).matches()
                        && !property.getValue().equals(catalog.properties().get(property.getKey()));
        return catalog.isRest()
                        && loaded.io() instanceof DelegateFileIO io
                        && granted(io).anyMatch(isVended)
                ? ForwardingOperations.withIO(loaded, new VendedFileIO(catalog, name, io))
                : loaded;
    }

    @Override
    public Map<String, String> properties() {
        return catalog.properties();
    }

    @Override
    synchronized DelegateFileIO io() {
        long now = Clock.SYSTEM.millis();
        if (lease == null) {
            lease = lease(load());
        } else if (now >= lease.renewAt) {
            lease = renewed(lease, now);
        }
        return lease.io;
    }

    @SuppressWarnings("ReferenceEquality")
    private Lease renewed(Lease old, long now) {
        try {
            Lease fresh = lease(load());
            if (retired != null && retired != borrowed) {
                retired.close();
            }
            retired = old.io;
            return fresh;
        } catch (RuntimeException e) {
            if (now >= old.expiresAt) {
                throw e;
            }
            String reason = AnnalsException.reason(e);
            LOG.warn("The credentials for {} could not be renewed yet: {}", TableIdentifier.of(name), reason);
            return new Lease(old.io, now + Math.max(MIN_MILLIS, (old.expiresAt - now) / 10), old.expiresAt);
        }
    }

    /** Loads the table, and copies its client, since the table's own is closed with the catalog. */
    private DelegateFileIO load() {
        try (SharedCatalog shared = new SharedCatalog(catalog)) {
            FileIO io = shared.get().loadTable(TableIdentifier.of(name)).io();
            return (DelegateFileIO) CatalogUtil.loadFileIO(
                    io.getClass().getName(), io.properties(), new Configuration(), credentials(io));
        }
    }

    private static Lease lease(DelegateFileIO io) {
        long now = Clock.SYSTEM.millis();
        long expiresAt = granted(io)
                .filter(property -> property.getKey().contains("expires-at"))
                .mapToLong(property -> Long.parseLong(property.getValue()))
                .min()
                .orElse(now + UNSTATED_MILLIS);
        return new Lease(io, now + Math.max(MIN_MILLIS, (expiresAt - now) / 2), expiresAt);
    }

    private static Stream<Map.Entry<String, String>> granted(FileIO io) {
        return Stream.concat(
                        Stream.of(io.properties()), credentials(io).stream().map(StorageCredential::config))
                .flatMap(properties -> properties.entrySet().stream());
    }

    private static List<StorageCredential> credentials(FileIO io) {
        return io instanceof SupportsStorageCredentials scoped ? scoped.credentials() : List.of();
    }
}
