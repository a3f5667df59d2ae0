package io.annals.connectors.iceberg;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.connectors.Json;
import io.annals.connectors.Refusal;
import io.annals.connectors.rows.Wire;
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
public record Lineage(
        @JsonProperty("tables") String tables,
        @JsonProperty("journal") Stamp journal,
        @JsonProperty("history") Stamp history,
        @JsonProperty("offsets") Offsets offsets)
        implements Serializable {
    static final String WAY_OUT = "Nothing is lost: run 'annals rebuild PIPELINE' and start again. On a cluster, run"
            + " 'rebuild PIPELINE --savepoint DIR' and start the job from DIR.";

    /** The lineage of state that agrees with the tables as they are. */
    public static Lineage of(Tables tables) {
        return new Lineage(
                identity(tables), Tables.stamp(tables.journal()), Tables.stamp(tables.history()), tables.offsets());
    }

    /** Why this state cannot go on with the tables, or null if it can. */
    public @Nullable Refusal objection(Tables now) {
        if (!now.hasHistory() || !tables.equals(identity(now))) {
            return new Refusal("The job's state belongs to another table than today's " + now.name() + ". " + WAY_OUT);
        }
        if (now.wasRolledBack()) {
            return rolledBack(now.name());
        }
        Stamp journalNow = Tables.stamp(now.journal());
        Stamp historyNow = Tables.stamp(now.history());
        if (!journalNow.leadsTo(journal)) {
            return stale(now.name(), journalNow, journal);
        }
        return historyNow.leadsTo(history) ? null : stale(now.name(), historyNow, history);
    }

    public static Refusal missing(String table) {
        return new Refusal(table + " has data, but the job has no state for it. " + WAY_OUT);
    }

    public static Refusal topicRemoved(String table) {
        return new Refusal("A topic has been removed from " + table + ", which its state cannot follow. " + WAY_OUT);
    }

    public static Refusal retracked(String table) {
        return new Refusal("What " + table + " tracks has changed, which its state cannot follow. " + WAY_OUT);
    }

    static Refusal rolledBack(String table) {
        return new Refusal(table + " was rolled back to an earlier snapshot. " + WAY_OUT);
    }

    static Refusal stale(String table, Stamp found, Stamp own) {
        String since = found.epoch() != own.epoch()
                ? "another writer has taken the table over (epoch " + found.epoch() + ", not " + own.epoch() + ")"
                : "the table has had commits that this state does not know (it is at commit " + found.number() + ")";
        return new Refusal("The job's state for " + table + " is stale: " + since + ". " + WAY_OUT);
    }

    /** The lineage once a commit has landed. */
    Lineage after(Commit commit) {
        return new Lineage(
                tables,
                commit.stamp(),
                commit.written().rounds().isEmpty() ? history : commit.stamp(),
                offsets.then(commit.written().offsets()));
    }

    private static String identity(Tables tables) {
        return tables.journal().uuid() + " " + tables.history().uuid();
    }

    /** These bytes are part of savepoints. */
    void write(DataOutput out) throws IOException {
        Wire.writeText(out, Json.write(this));
    }

    static Lineage read(DataInput in) throws IOException {
        return Json.read(Wire.readText(in), Lineage.class);
    }
}
