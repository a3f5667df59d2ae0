package io.annals.store.commit;

import io.annals.core.problem.UserException;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.catalog.TableSummary;
import io.annals.store.catalog.TakenOverException;
import io.annals.store.heartbeat.HeartbeatRecord;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The right to change a table, which lasts until the next claim. Every commit but a claim is checked against it on the
 * metadata that the catalog then swaps, so a writer that wakes after it has been replaced changes nothing.
 *
 * <p>This relies on a catalog swapping metadata only if the snapshot that a commit builds on is still the current one. A REST
 * catalog compares nothing else, which is why each claim and each change of settings comes with a snapshot.
 *
 * @param table the name that messages use
 * @param job the job that has the right, or null for a command. The epoch alone would not do, since a job that is restored from
 *     another job's savepoint keeps that job's epoch.
 */
public record Fence(String table, long epoch, @Nullable String job) implements GuardedUpdate.Guard {
    /** The one check of still being the writer. It gives no properties to set. */
    @Override
    public Map<String, String> check(TableSummary base) {
        boolean replaced = job != null
                && HeartbeatRecord.in(base.properties(), StoredProperties.JOB)
                        .filter(last -> !last.isOf(job))
                        .isPresent();
        if (base.stamp().epoch() > epoch || replaced) {
            throw new TakenOverException(table);
        } else if (base.rolledBack()) {
            throw new UserException(table + " was rolled back to an earlier snapshot."
                    + " Nothing is lost: run 'annals rebuild PIPELINE' and start again.");
        }
        return Map.of();
    }
}
