package io.annals.job.replay;

import io.annals.connectors.iceberg.HistoryScan;
import io.annals.connectors.iceberg.JournalScan;
import io.annals.connectors.iceberg.Target;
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
public record Work(
        String table,
        Ledger ledger,
        @Nullable JournalScan journal,
        @Nullable HistoryScan history,
        @Nullable Intake intake,
        @Nullable Target target)
        implements Serializable {}
