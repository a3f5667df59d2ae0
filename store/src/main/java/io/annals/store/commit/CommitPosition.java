package io.annals.store.commit;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.core.source.Offsets;
import io.annals.core.source.ReadAhead;
import io.annals.store.catalog.CommitStamp;
import io.annals.store.catalog.TableSummary;
import java.io.Serializable;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a job's state knows of its tables: the last commits that it has made or has pending. It is stored as JSON.
 *
 * @param tables the UUIDs of the journal and the history, which tell them from other tables of the same names
 * @param readAhead null unless a record is deferred
 */
public record CommitPosition(
        @JsonProperty("tables") String tables,
        @JsonProperty("journal") CommitStamp journal,
        @JsonProperty("history") CommitStamp history,
        @JsonProperty("offsets") Offsets offsets,

        @JsonProperty("readAhead") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
        ReadAhead readAhead)
        implements Serializable {
    public CommitPosition {
        readAhead = ReadAhead.NONE.equals(readAhead) ? null : readAhead;
    }

    /** How far the records have been read, deferred ones included. */
    public Offsets reached() {
        return readAhead == null ? offsets : offsets.max(readAhead.reached());
    }

    public boolean isOfJournal(TableSummary other) {
        return tables.startsWith(other.uuid() + " ");
    }

    /** Whether tables at this position are at the other, or may get there by commits that are pending. */
    public boolean leadsTo(CommitPosition other) {
        return tables.equals(other.tables) && journal.leadsTo(other.journal) && history.leadsTo(other.history);
    }

    /** The commit that a run makes next, after which the journal lacks the given records. */
    public Committable next(String run, WriteResult written, Set<ReadAhead.Place> deferred) {
        return new Committable(
                this, (history.number() > journal.number() ? history : journal).next(run), written, deferred);
    }
}
