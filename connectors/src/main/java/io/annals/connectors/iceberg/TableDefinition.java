package io.annals.connectors.iceberg;

import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.Tracking;
import io.annals.connectors.rows.Validity;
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

    /** The layout of a table that starts out with this definition. */
    public Layout freshLayout() {
        return new Layout(columns, key, validity, tracking);
    }

    /** The history table's schema, were it created now. */
    public Schema freshSchema() {
        return HistoryRows.schema(freshLayout());
    }
}
