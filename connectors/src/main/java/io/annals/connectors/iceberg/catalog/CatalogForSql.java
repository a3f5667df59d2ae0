package io.annals.connectors.iceberg.catalog;

import java.util.List;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.exceptions.RESTException;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.FlinkCatalog;

/** A pipeline's Iceberg catalog, as Flink SQL sees it. Flink looks for views too, which some REST servers do not have. */
public final class CatalogForSql extends FlinkCatalog {
    /** Flink has one level of databases, so a deeper namespace needs a catalog of its own, on its upper levels. */
    public CatalogForSql(CatalogSettings settings, String name, List<String> upper, String database) {
        super(name, database, Namespace.of(upper.toArray(String[]::new)), new Loader(settings), false, -1);
    }

    @Override
    public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
        try {
            return super.getTable(path);
        } catch (RESTException e) {
            rethrowUnlessUnsupported(e);
            throw new TableNotExistException(getName(), path, e);
        }
    }

    @Override
    public List<String> listViews(String database) throws DatabaseNotExistException {
        try {
            return super.listViews(database);
        } catch (RESTException e) {
            rethrowUnlessUnsupported(e);
            return List.of();
        }
    }

    /** The client has no type for HTTP's 406, the REST protocol's answer to what a server does not support. */
    private static void rethrowUnlessUnsupported(RESTException error) {
        if (!String.valueOf(error.getMessage()).contains("code: 406")) {
            throw error;
        }
    }

    private record Loader(CatalogSettings settings) implements CatalogLoader {
        @Override
        public Catalog loadCatalog() {
            return settings.open();
        }

        @Override
        public CatalogLoader clone() {
            return this;
        }
    }
}
