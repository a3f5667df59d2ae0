package io.annals.job.source;

import io.annals.store.iceberg.IcebergStore;
import java.io.Serializable;
import org.apache.flink.table.types.logical.RowType;

/**
 * What a Flink table reads.
 *
 * @param type the columns that it declares, less any metadata
 */
record SourceSpec(IcebergStore store, SourceMode mode, RowType type) implements Serializable {
    /** The name of a reader's state in savepoints, unless the table gives another. */
    String defaultUid() {
        return "annals/" + store.name() + "/" + mode.label();
    }

    /** The name of the source in Flink's plans. */
    String name() {
        return "annals " + mode.label() + " " + store.name();
    }
}
