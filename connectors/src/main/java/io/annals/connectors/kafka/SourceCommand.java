package io.annals.connectors.kafka;

import io.annals.core.journal.Offsets;
import org.apache.flink.api.connector.source.SourceEvent;

/** What a table's committer tells its source. */
public sealed interface SourceCommand extends SourceEvent {
    /** Reads on from the journal's offsets. A partition that they lack starts at its earliest. */
    record Read(long epoch, Offsets from) implements SourceCommand {}

    /** Stops at the next checkpoint, and forgets whatever has been fetched beyond it. */
    record Pause() implements SourceCommand {}
}
