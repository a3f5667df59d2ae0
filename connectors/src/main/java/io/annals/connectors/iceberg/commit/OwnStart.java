package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.Target;
import java.io.Serializable;

/**
 * The start of a job that no command has prepared, such as a Flink SQL one. Planning cannot raise the epoch: it also
 * runs for EXPLAIN, and before a restore. So it only names the next epoch, and each task that finds itself without
 * state claims that. The first one's claim lands, and the others see that it has.
 *
 * @param takeOver whether to replace a writer that shows signs of life
 */
public record OwnStart(Target planned, CommitStamp claim, boolean takeOver) implements Serializable {
    /** Whether a task has been given state. */
    public enum State {
        RESTORED,
        NONE;

        public static State of(Iterable<?> restored) {
            return restored.iterator().hasNext() ? RESTORED : NONE;
        }
    }

    public static OwnStart plan(HistoryTables tables, boolean takeOver) {
        return new OwnStart(tables.target(), tables.nextClaim(), takeOver);
    }

    /** Opens the tables, as this job's own. */
    public HistoryTables enter(State state) {
        HistoryTables tables = planned.open();
        try {
            if (state == State.NONE) {
                if (tables.epoch() < claim.epoch()) {
                    if (!takeOver) {
                        Heartbeat.checkSilent(tables, "set 'take-over' = 'true'");
                    }
                    Heartbeat.forget(tables);
                }
                tables.claim(claim);
            }
            return tables;
        } catch (RuntimeException e) {
            tables.close();
            throw e;
        }
    }
}
