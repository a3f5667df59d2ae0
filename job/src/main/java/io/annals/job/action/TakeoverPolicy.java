package io.annals.job.action;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.Heartbeat;

/** What to do about another writer that shows signs of life. */
public enum TakeoverPolicy {
    YIELD,
    TAKE_OVER;

    void check(HistoryTables tables) {
        if (this == YIELD) {
            Heartbeat.checkSilent(tables, "add --take-over");
        }
    }
}
