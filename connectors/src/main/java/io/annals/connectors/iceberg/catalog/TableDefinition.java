package io.annals.connectors.iceberg.catalog;

import io.annals.connectors.iceberg.history.HistoryRows;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Tracking;
import io.annals.core.row.Validity;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What a pipeline file says that a table should be.
 *
 * @param validity null for a table that keeps one row a key
 */
public record TableDefinition(
        String name,
        StructType columns,
        List<String> key,
        @Nullable Validity validity,
        Tracking tracking,
        List<Partitioning> partitionBy,
        Map<String, String> properties)
        implements Serializable {
    public static final String JOURNAL_SUFFIX = "_journal";

    TableIdentifier history() {
        return TableIdentifier.parse(name);
    }

    TableIdentifier journal() {
        return TableIdentifier.parse(name + JOURNAL_SUFFIX);
    }

    /** The schema of a table that starts out with this definition. */
    public TableSchema initialSchema() {
        return new TableSchema(columns, key, validity, tracking);
    }

    /** The history table's schema, were it created now. */
    public Schema initialHistorySchema() {
        return HistoryRows.schema(initialSchema());
    }
}
