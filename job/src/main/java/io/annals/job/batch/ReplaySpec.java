package io.annals.job.batch;

import io.annals.connectors.iceberg.catalog.Target;
import io.annals.connectors.iceberg.history.HistoryScan;
import io.annals.connectors.iceberg.journal.JournalScan;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * What a batch job is to work out for one table.
 *
 * @param ledger as it will be once the job's result is committed
 * @param journal null if the table does not exist yet; then there is no history either
 * @param intake null if no files are loaded
 * @param target null for a dry run, which writes nothing
 */
public record ReplaySpec(
        String table,
        ControlEntries control,
        @Nullable JournalScan journal,
        @Nullable HistoryScan history,
        @Nullable LoadInput intake,
        @Nullable Target target)
        implements Serializable {}
