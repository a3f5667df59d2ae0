package io.annals.connectors.iceberg.catalog;

import io.annals.core.row.TableSchema;
import java.io.Serializable;
import org.apache.iceberg.Table;

/** A history and its journal, in the form that travels to tasks. The two tables are fixed copies. */
public record Target(
        CatalogSettings catalog, TableDefinition definition, TableSchema tableSchema, Table journal, Table history)
        implements Serializable {
    public String name() {
        return definition.name();
    }

    /** The epoch in which the job's entries are recorded. */
    public long epoch() {
        return HistoryTables.stamp(journal).epoch();
    }

    public HistoryTables open() {
        return HistoryTables.open(catalog, definition);
    }
}
