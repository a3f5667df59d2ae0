package io.annals.job.stream;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.TableLocator;
import io.annals.connectors.iceberg.commit.JobIdentity;
import io.annals.connectors.kafka.Topics;
import io.annals.core.AnnalsException;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * One table of a streaming job, as it was planned.
 *
 * @param topics null for a sink, whose query does the reading
 * @param tableCount how many tables share a heap
 */
public record StreamSpec(
        TableLocator table, JobIdentity job, @Nullable Topics topics, int tableCount) implements Serializable {
    public String name() {
        return table.name();
    }

    public Uids uids() {
        return topics == null ? Uids.ofSink(name()) : Uids.of(name());
    }

    /** The share of the heap in which changes are gathered. As much again may hold the history's identifiers. */
    double heapShare() {
        return 0.25 / tableCount;
    }

    /** Opens the tables for a task that has been told of an epoch. If a writer has come since, the job must start over. */
    public HistoryTables open(long epoch) {
        HistoryTables tables = table.open();
        if (tables.epoch() != epoch) {
            tables.close();
            throw claimedUnasked();
        }
        return tables;
    }

    AnnalsException claimedUnasked() {
        return new AnnalsException(
                name() + " has been claimed by another writer, so the job starts over, and catches up.");
    }
}
