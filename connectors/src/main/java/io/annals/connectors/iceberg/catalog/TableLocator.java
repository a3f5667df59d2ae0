package io.annals.connectors.iceberg.catalog;

import io.annals.connectors.TableFailure;
import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.history.HistoryRows;
import io.annals.connectors.iceberg.journal.JournalRows;
import io.annals.core.AnnalsException;
import io.annals.core.row.TableSchema;
import io.annals.core.schema.SourceField;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;

/** Where a history and its journal are, and what the pipeline file says of them. Tasks open them by this. */
public record TableLocator(CatalogSettings catalog, TableDefinition definition) implements Serializable {
    public String name() {
        return definition.name();
    }

    /** With columns for these fields too, if the table adds any. */
    public TableLocator expecting(List<SourceField> fields) {
        return new TableLocator(catalog, definition.expecting(fields));
    }

    /** The names of the histories in this one's namespace, as far as the names of journals tell. */
    public List<String> neighbours() {
        if (catalog.isUnborn()) {
            return List.of();
        }
        try (SharedCatalog shared = new SharedCatalog(catalog)) {
            return shared.get().listTables(definition.history().namespace()).stream()
                    .map(TableIdentifier::toString)
                    .filter(name -> name.endsWith(TableDefinition.JOURNAL_SUFFIX))
                    .map(name -> name.substring(0, name.length() - TableDefinition.JOURNAL_SUFFIX.length()))
                    .sorted()
                    .toList();
        } catch (NoSuchNamespaceException e) {
            return List.of();
        }
    }

    /** The topics that the journal has been fed from, whatever the pipeline file says. None if there is no journal. */
    public Set<String> topicsRead() {
        if (catalog.isUnborn()) {
            return Set.of();
        }
        catalog.warehouse().ifPresent(warehouse -> warehouse.checkHolds(definition));
        try (SharedCatalog shared = new SharedCatalog(catalog)) {
            return StoredProperties.topicIds(shared.get().loadTable(definition.journal()))
                    .keySet();
        } catch (NoSuchTableException e) {
            return Set.of();
        } catch (RuntimeException e) {
            if (TableFailure.isRefusal(e)) {
                return Set.of(); // Whoever opens the table says why.
            }
            throw e;
        }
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
        TableSchema initial = definition.initialSchema();
        try {
            Partitioning.spec(HistoryRows.schema(initial), definition.partitionBy());
        } catch (RuntimeException e) {
            throw new UserException(name() + " cannot be partitioned as 'partition-by' says: " + e.getMessage());
        }
        try (SharedCatalog shared = new SharedCatalog(catalog)) {
            Namespace namespace = definition.journal().namespace();
            if (shared.get() instanceof SupportsNamespaces namespaces) {
                create(() -> namespaces.namespaceExists(namespace), () -> namespaces.createNamespace(namespace));
            }
            create(
                    () -> shared.get().tableExists(definition.journal()),
                    () -> shared.get()
                            .buildTable(definition.journal(), JournalRows.schema(initial.struct()))
                            .withProperties(StoredProperties.ofNewJournal(definition))
                            .create());
            return open();
        } catch (RuntimeException e) {
            throw explained(definition.journal(), e);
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

    /** Words a catalog's refusal for the user. Any other failure stays as it is. */
    private static RuntimeException explained(TableIdentifier table, RuntimeException failure) {
        return TableFailure.isRefusal(failure)
                ? new UserException("The catalog refuses " + table + ": " + AnnalsException.reason(failure)
                        + ". If it is the name that the catalog does not take, list the table under another name."
                        + " Otherwise check your rights in the catalog, and the table's 'properties'.")
                : failure;
    }

    private @Nullable Table load(Catalog opened, TableIdentifier name, String role) {
        try {
            Table table = opened.loadTable(name);
            StoredProperties.checkOwned(table, name.toString(), role);
            return UnlistedS3FileIO.around(catalog, name, VendedFileIO.renewing(catalog, name, table));
        } catch (NoSuchTableException e) {
            return null;
        } catch (RuntimeException e) {
            throw explained(name, e);
        }
    }
}
