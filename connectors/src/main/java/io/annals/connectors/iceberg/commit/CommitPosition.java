package io.annals.connectors.iceberg.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.core.Json;
import io.annals.core.UserException;
import io.annals.core.bytes.Wire;
import io.annals.core.journal.Offsets;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * What a job's state knows of its tables: the last commits that it has made or has pending. State is fit to
 * go on from only if the tables have had no other commit since.
 *
 * @param tables the UUIDs of the journal and the history
 */
public record CommitPosition(
        @JsonProperty("tables") String tables,
        @JsonProperty("journal") CommitStamp journal,
        @JsonProperty("history") CommitStamp history,
        @JsonProperty("offsets") Offsets offsets)
        implements Serializable {
    public static final String WAY_OUT =
            "Nothing is lost: run 'annals rebuild PIPELINE' and start again. On a cluster, run"
                    + " 'rebuild PIPELINE --savepoint DIR' and start the job from DIR.";

    /** The lineage of state that agrees with the tables as they are. */
    public static CommitPosition of(HistoryTables tables) {
        return new CommitPosition(
                identity(tables),
                HistoryTables.stamp(tables.journal()),
                HistoryTables.stamp(tables.history()),
                tables.offsets());
    }

    /** Why this state cannot go on with the tables, or null if it can. */
    public @Nullable UserException validate(HistoryTables now) {
        if (!now.hasHistory() || !tables.equals(identity(now))) {
            return new UserException(
                    "The job's state belongs to another table than today's " + now.name() + ". " + WAY_OUT);
        }
        if (now.wasRolledBack()) {
            return rolledBack(now.name());
        }
        CommitStamp journalNow = HistoryTables.stamp(now.journal());
        CommitStamp historyNow = HistoryTables.stamp(now.history());
        if (!journalNow.leadsTo(journal)) {
            return stale(now.name(), journalNow, journal);
        }
        return historyNow.leadsTo(history) ? null : stale(now.name(), historyNow, history);
    }

    public static UserException missing(String table) {
        return new UserException(table + " has data, but the job has no state for it. " + WAY_OUT);
    }

    public static UserException topicRemoved(String table) {
        return new UserException(
                "A topic has been removed from " + table + ", which its state cannot follow. " + WAY_OUT);
    }

    public static UserException retracked(String table) {
        return new UserException("What " + table + " tracks has changed, which its state cannot follow. " + WAY_OUT);
    }

    static UserException rolledBack(String table) {
        return new UserException(table + " was rolled back to an earlier snapshot. " + WAY_OUT);
    }

    static UserException stale(String table, CommitStamp found, CommitStamp own) {
        String since = found.epoch() != own.epoch()
                ? "another writer has taken the table over (epoch " + found.epoch() + ", not " + own.epoch() + ")"
                : "the table has had commits that this state does not know (it is at commit " + found.number() + ")";
        return new UserException("The job's state for " + table + " is stale: " + since + ". " + WAY_OUT);
    }

    /** The lineage once a commit has landed. */
    CommitPosition after(Committable commit) {
        return new CommitPosition(
                tables,
                commit.stamp(),
                commit.written().rounds().isEmpty() ? history : commit.stamp(),
                offsets.then(commit.written().offsets()));
    }

    private static String identity(HistoryTables tables) {
        return tables.journal().uuid() + " " + tables.history().uuid();
    }

    /** These bytes are part of savepoints. */
    void write(DataOutput out) throws IOException {
        Wire.writeText(out, Json.write(this));
    }

    static CommitPosition read(DataInput in) throws IOException {
        return Json.read(Wire.readText(in), CommitPosition.class);
    }
}
