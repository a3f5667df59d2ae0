package io.annals.connectors.iceberg.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.core.journal.Offsets;
import java.io.Serializable;

/**
 * What a job's state knows of its tables: the last commits that it has made or has pending. It is stored as JSON.
 *
 * @param tables the UUIDs of the journal and the history
 */
public record CommitPosition(
        @JsonProperty("tables") String tables,
        @JsonProperty("journal") CommitStamp journal,
        @JsonProperty("history") CommitStamp history,
        @JsonProperty("offsets") Offsets offsets)
        implements Serializable {
    /** The position of state that agrees with the tables as they were last seen. */
    public static CommitPosition of(HistoryTables tables) {
        return new CommitPosition(
                identity(tables),
                CommitStamp.of(tables.journal().properties()),
                CommitStamp.of(tables.history().properties()),
                tables.offsets());
    }

    /** Whether these are the very tables, and not others of the same name. */
    public boolean isOf(HistoryTables now) {
        return now.hasHistory() && tables.equals(identity(now));
    }

    public boolean isOfJournal(HistoryTables now) {
        return tables.startsWith(now.journal().uuid() + " ");
    }

    /** Whether the tables are here, or may get here by commits that are pending. */
    public boolean isAheadOf(HistoryTables now) {
        return isOf(now)
                && !now.wasRolledBack()
                && of(now).journal.leadsTo(journal)
                && of(now).history.leadsTo(history);
    }

    /** The commit that a run makes next. */
    public Committable next(String run, WriteResult written) {
        return new Committable(this, (history.number() > journal.number() ? history : journal).next(run), written);
    }

    private static String identity(HistoryTables tables) {
        return tables.journal().uuid() + " " + tables.history().uuid();
    }
}
