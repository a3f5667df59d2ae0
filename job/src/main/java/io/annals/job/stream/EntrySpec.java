package io.annals.job.stream;

import io.annals.connectors.StartOverException;
import io.annals.connectors.TableFailure;
import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.TableLocator;
import io.annals.connectors.iceberg.commit.Fence;
import io.annals.connectors.iceberg.commit.JobIdentity;
import io.annals.connectors.iceberg.commit.TakenOverException;
import io.annals.connectors.kafka.TopicSource;
import io.annals.connectors.kafka.Topics;
import io.annals.core.AnnalsException;
import io.annals.core.schema.SourceField;
import io.annals.job.pipeline.TableEntry;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * One entry under {@code tables} in a streaming job, as it was planned: a table, or a pattern that stands for many.
 *
 *
 * @param job what the job is to a table that did not exist at planning
 * @param planned what it is to those that did
 * @param topics as they were at planning; null for a sink, whose query does the reading
 */
public record EntrySpec(
        TableEntry entry,
        JobIdentity job,
        Map<String, JobIdentity> planned,
        @Nullable Topics topics,
        TopicSource.AtEnd atEnd)
        implements Serializable {
    private static final int MAX_OPENINGS = 20;

    public static EntrySpec ofSink(TableEntry entry, JobIdentity job) {
        return new EntrySpec(entry, job, Map.of(), null, TopicSource.AtEnd.READ_ON);
    }

    public String name() {
        return entry.table().name();
    }

    public Uids uids() {
        return topics == null ? Uids.ofSink(name()) : Uids.of(name());
    }

    boolean isPattern() {
        return entry.isPattern();
    }

    JobIdentity jobOf(String table) {
        return planned.getOrDefault(table, job);
    }

    /** What a table's keys start with in state. */
    String statePrefix(String table) {
        return isPattern() ? table : "";
    }

    /**
     * Opens a table for a task that has been told of an epoch, and gives it the columns for some fields. If a writer has come
     * since, the job must start over.
     */
    public HistoryTables open(String table, long epoch, List<SourceField> fields) {
        TableLocator locator = entry.locate(table).expecting(fields);
        for (int opening = 0; opening < MAX_OPENINGS; opening++) {
            try (HistoryTables tables = locator.open()) {
                if (tables.epoch() != epoch) {
                    throw claimedUnasked(table);
                } else if (!entry.table().options().addsColumns() || !tables.hasEditsToApply()) {
                    return tables.share();
                }
                // Another task may be halfway through its own columns, and nothing may be written before both tables
                // have them.
                new Fence(table, epoch, job.id()).applyEdits(tables);
            } catch (TakenOverException e) {
                throw claimedUnasked(table);
            }
        }
        throw new StartOverException("The columns of " + table + " keep changing, so the job starts over.");
    }

    /**
     * Why one of a pattern's tables is to be parked for a failure in the work on it. It throws the failure if that is not the
     * table's own, or if the table is listed. Flink then restarts the job, unless the failure is certain to come again.
     */
    TableFailure parkOrThrow(String table, RuntimeException failure) {
        TableFailure own = TableFailure.of(failure).orElseThrow(() -> failure);
        if (!isPattern()) {
            throw own.lasting() && !(failure instanceof UserException) ? new UserException(own.reason()) : failure;
        } else if (!(failure instanceof AnnalsException)) {
            LoggerFactory.getLogger(EntrySpec.class).warn("The work on {} has failed", table, failure);
        }
        return own;
    }

    static StartOverException claimedUnasked(String table) {
        return new StartOverException(
                table + " has been claimed by another writer, so the job starts over, and catches up.");
    }
}
