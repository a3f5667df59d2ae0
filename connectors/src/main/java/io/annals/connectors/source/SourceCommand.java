package io.annals.connectors.source;

import io.annals.core.source.Offsets;
import io.annals.core.source.ReadAhead;
import java.util.Map;
import org.apache.flink.api.connector.source.SourceEvent;

/** What a table group's committer tells its source. The source reads nothing of a table until it has got a {@link Read}. */
public sealed interface SourceCommand extends SourceEvent {
    /**
     * Reads a table's topics on from its journal's offsets. A partition that the offsets lack was added later, and starts at offset 0.
     * So if its first records have been deleted, the reader fails and does not skip them.
     *
     * @param tableId stands for the table in the job's elements
     * @param ahead the records from there on that the journal has
     * @param ids the source's id of each topic
     * @param ends has the partitions that are known so far
     */
    record Read(
            String table, int tableId, long epoch, Offsets from, ReadAhead ahead, Map<String, String> ids, Offsets ends)
            implements SourceCommand {}

    /**
     * Stops a table at the next checkpoint, and forgets whatever has been fetched beyond it.
     *
     * @param parked whether a bounded source may end without waiting for the table to come back
     */
    record Pause(String table, boolean parked) implements SourceCommand {}

    /** Every table that there was at the start has been read from, or is parked. */
    record Settled() implements SourceCommand {}
}
