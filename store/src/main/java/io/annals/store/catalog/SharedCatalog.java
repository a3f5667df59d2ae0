package io.annals.store.catalog;

import java.io.Closeable;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.io.IOUtils;
import org.apache.iceberg.catalog.Catalog;

/** A share in an open catalog. All in this process with the same settings use one, and so one pool of connections. */
public final class SharedCatalog implements AutoCloseable {
    private static final Map<CatalogSettings, Open> OPEN = new HashMap<>();

    private static final class Open {
        final Catalog catalog;
        int users;

        Open(CatalogSettings settings) {
            catalog = settings.open();
        }
    }

    private final CatalogSettings settings;
    private final Open open;
    private final AtomicBoolean closed = new AtomicBoolean();

    public SharedCatalog(CatalogSettings settings) {
        this.settings = settings;
        synchronized (OPEN) {
            open = OPEN.computeIfAbsent(settings, Open::new);
            open.users++;
        }
    }

    public Catalog get() {
        return open.catalog;
    }

    @Override
    public void close() {
        synchronized (OPEN) {
            if (!closed.getAndSet(true) && --open.users == 0) {
                OPEN.remove(settings);
                if (open.catalog instanceof Closeable closeable) {
                    IOUtils.closeQuietly(closeable);
                }
            }
        }
    }
}
