package io.annals.job.source;

import java.util.function.Consumer;
import org.apache.flink.table.data.RowData;

/** A reader's keyed state: what it has sent of each key. */
interface SentRows {
    /** The name of the state in which each key that has been sent has an entry. */
    String stateName();

    /** Sends what differs for the current key, and notes it. To do so twice with one diff sends nothing more. */
    void send(KeyDiff diff, SourceRows rows, Consumer<RowData> out) throws Exception;
}
