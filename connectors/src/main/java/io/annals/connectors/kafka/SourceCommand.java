package io.annals.connectors.kafka;

import io.annals.core.journal.Offsets;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.kafka.common.TopicPartition;

/** What an entry's committer tells its source. */
public sealed interface SourceCommand extends SourceEvent {
    /**
     * Reads a table's topics on from its journal's offsets. A partition that they lack was added later, and starts at offset 0.
     * So if its first records have gone, the reader fails and does not skip them.
     *
     * @param slot stands for the table in the job's elements
     * @param ids Kafka's id of each topic
     */
    record Read(
            String table, int slot, long epoch, Offsets from, Map<String, String> ids, Set<TopicPartition> partitions)
            implements SourceCommand {}

    /**
     * Stops a table at the next checkpoint, and forgets whatever has been fetched beyond it.
     *
     * @param parked whether the source may end without it
     */
    record Pause(String table, boolean parked) implements SourceCommand {}

    /** Every table that there was at the start has been read from, or is parked. */
    record Settled() implements SourceCommand {}
}
