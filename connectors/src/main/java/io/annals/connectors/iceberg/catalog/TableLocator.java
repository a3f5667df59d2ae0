package io.annals.connectors.iceberg.catalog;

import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.journal.JournalRows;
import io.annals.core.row.TableSchema;
import java.io.Serializable;
import java.util.function.BooleanSupplier;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;

/** Where a history and its journal are, and what the pipeline file says of them. Tasks open them by this. */
public record TableLocator(CatalogSettings catalog, TableDefinition definition) implements Serializable {
    public String name() {
        return definition.name();
    }

    /** Opens the tables, or returns null if they do not exist yet. */
    public @Nullable HistoryTables find() {
        if (catalog.isUnborn()) {
            return null;
        }
        catalog.warehouse().ifPresent(warehouse -> warehouse.checkHolds(definition));
        try (SharedCatalog shared = new SharedCatalog(catalog)) {
            Table journal = load(shared.get(), definition.journal(), "journal");
            Table history = load(shared.get(), definition.history(), "history");
            if (journal == null && history != null) {
                // Another writer may have created both since the first look.
                journal = load(shared.get(), definition.journal(), "journal");
            }
            if (journal == null && history != null) {
                throw new UserException(name() + " has lost its journal, " + definition.journal() + ". Register"
                        + " the journal in the catalog again, or export the history and import it into a new table"
                        + " with 'annals load --versions'.");
            }
            return journal == null ? null : new HistoryTables(this, journal, history);
        }
    }

    /** Opens tables that must exist. */
    public HistoryTables open() {
        HistoryTables tables = find();
        if (tables == null) {
            throw new UserException(name() + " does not exist yet. 'annals run' or 'annals load' creates it.");
        }
        return tables;
    }

    /** Creates the journal if there is none. Its first writer then creates the history. */
    public HistoryTables openOrCreate() {
        HistoryTables found = find();
        if (found != null) {
            return found;
        }
        try (SharedCatalog shared = new SharedCatalog(catalog)) {
            Namespace namespace = definition.journal().namespace();
            if (shared.get() instanceof SupportsNamespaces namespaces) {
                create(() -> namespaces.namespaceExists(namespace), () -> namespaces.createNamespace(namespace));
            }
            create(
                    () -> shared.get().tableExists(definition.journal()),
                    () -> shared.get()
                            .buildTable(definition.journal(), JournalRows.schema(definition.columns()))
                            .withProperties(StoredProperties.ofNewJournal(definition))
                            .create());
            return open();
        }
    }

    /** The schema that the tables have, or would have were they created now. */
    public TableSchema tableSchema() {
        try (HistoryTables tables = find()) {
            return tables == null ? definition.initialSchema() : tables.tableSchema();
        }
    }

    /** Catalogs report a lost race to create something in many ways. */
    static void create(BooleanSupplier exists, Runnable create) {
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

    private static @Nullable Table load(Catalog catalog, TableIdentifier name, String role) {
        try {
            Table table = catalog.loadTable(name);
            StoredProperties.checkOwned(table, name.toString(), role);
            return table;
        } catch (NoSuchTableException e) {
            return null;
        }
    }
}
