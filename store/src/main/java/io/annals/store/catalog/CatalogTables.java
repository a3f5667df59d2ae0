package io.annals.store.catalog;

import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UserException;
import io.annals.core.row.TableSchema;
import io.annals.store.history.HistoryRows;
import io.annals.store.journal.JournalRows;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;

/** Finds and creates the two Iceberg tables of one definition, in an open catalog. */
public final class CatalogTables implements AutoCloseable {
    private final CatalogSettings settings;
    private final TableDefinition definition;
    private final SharedCatalog catalog;

    public CatalogTables(CatalogSettings settings, TableDefinition definition) {
        settings.warehouse().ifPresent(warehouse -> warehouse.checkHolds(definition));
        this.settings = settings;
        this.definition = definition;
        this.catalog = new SharedCatalog(settings);
    }

    /** Returns null if the table does not exist, and refuses one that is not Annals' own. */
    public @Nullable Table load(TableRole role) {
        TableIdentifier name = role == TableRole.JOURNAL ? definition.journal() : definition.history();
        try {
            Table table = catalog.get().loadTable(name);
            StoredProperties.checkOwned(table, name.toString(), role.name().toLowerCase(Locale.ROOT));
            return UnlistedS3FileIO.around(settings, name, VendedFileIO.renewing(settings, name, table));
        } catch (NoSuchTableException e) {
            return null;
        } catch (RuntimeException e) {
            throw explained(name, e);
        }
    }

    /** The topics that the journal has been fed from. None if the catalog lacks or refuses the journal. */
    public Set<String> topicsRead() {
        try {
            Table journal = catalog.get().loadTable(definition.journal());
            return StoredProperties.topicIds(journal.properties()).keySet();
        } catch (RuntimeException e) {
            if (e instanceof NoSuchTableException || TableFailure.isRefusal(e)) {
                return Set.of(); // Whoever opens a refused table reports the reason.
            }
            throw e;
        }
    }

    /** Creates the journal and its namespace, unless they exist. */
    public void createJournal() {
        Namespace namespace = definition.journal().namespace();
        try {
            if (catalog.get() instanceof SupportsNamespaces namespaces) {
                create(() -> namespaces.namespaceExists(namespace), () -> namespaces.createNamespace(namespace));
            }
            Schema schema = JournalRows.schema(definition.initialSchema().struct());
            create(definition.journal(), schema, List.of(), StoredProperties.ofNewJournal(definition));
        } catch (RuntimeException e) {
            throw explained(definition.journal(), e);
        }
    }

    /** Creates the history for the writer of an epoch, unless it exists. */
    public void createHistory(TableSchema tableSchema, long epoch) {
        Map<String, String> properties = StoredProperties.ofNewHistory(definition, tableSchema, epoch);
        create(definition.history(), HistoryRows.schema(tableSchema), definition.partitionBy(), properties);
    }

    public void drop() {
        catalog.get().dropTable(definition.history(), true);
        catalog.get().dropTable(definition.journal(), true);
    }

    @Override
    public void close() {
        catalog.close();
    }

    private void create(TableIdentifier name, Schema schema, List<Partitioning> by, Map<String, String> properties) {
        Catalog open = catalog.get();
        Runnable create = () -> open.createTable(name, schema, Partitioning.spec(schema, by), properties);
        create(() -> open.tableExists(name), create);
    }

    /** Catalogs report a lost race to create something in many ways, so after any failure this asks again whether it exists. */
    private static void create(BooleanSupplier exists, Runnable create) {
        try {
            if (!exists.getAsBoolean()) {
                create.run();
            }
        } catch (RuntimeException e) {
            if (!exists.getAsBoolean()) {
                throw e;
            }
        }
    }

    /** Explains a catalog's refusal to the user. Any other failure stays as it is. */
    private static RuntimeException explained(TableIdentifier table, RuntimeException failure) {
        return TableFailure.isRefusal(failure)
                ? new UserException("The catalog refuses " + table + ": " + AnnalsException.reason(failure)
                        + ". If it is the name that the catalog does not take, list the table under another name."
                        + " Otherwise check your rights in the catalog, and the table's 'properties'.")
                : failure;
    }
}
