package io.annals.connectors.iceberg;

import io.annals.connectors.rows.Layout;
import java.io.Serializable;
import org.apache.iceberg.Table;

/** A history and its journal, in the form that travels to tasks. The two tables are fixed copies. */
public record Target(CatalogSettings catalog, TableDefinition definition, Layout layout, Table journal, Table history)
        implements Serializable {
    public String name() {
        return definition.name();
    }

    /** The epoch in which the job's entries are recorded. */
    public long epoch() {
        return Tables.stamp(journal).epoch();
    }

    Tables open() {
        return Tables.open(catalog, definition);
    }
}
