package io.annals.job.sql;

import io.annals.store.catalog.CatalogSettings;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.RESTException;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.FlinkCatalog;

/** A pipeline's Iceberg catalog, as Flink SQL sees it. Flink looks for views too, which some REST servers do not have. */
public final class CatalogForSql extends FlinkCatalog {
    private final List<String> upper;

    /** Flink has one level of databases, so a deeper namespace needs a catalog of its own, on its upper levels. */
    public CatalogForSql(CatalogSettings settings, String name, List<String> upper, String database) {
        super(name, database, Namespace.of(upper.toArray(String[]::new)), new Loader(settings), false, -1);
        this.upper = upper;
    }

    @Override
    public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
        try {
            return super.getTable(path);
        } catch (RESTException e) {
            // Flink looks for a view once it has found no table, and a server without views refuses that request.
            Stream<String> levels =
                    Stream.concat(upper.stream(), Stream.of(path.getDatabaseName(), path.getObjectName()));
            if (catalog().tableExists(TableIdentifier.of(levels.toArray(String[]::new)))) {
                throw e;
            }
            throw new TableNotExistException(getName(), path, e);
        }
    }

    @Override
    public List<String> listViews(String database) throws DatabaseNotExistException {
        try {
            return super.listViews(database);
        } catch (RESTException e) {
            return List.of();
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
