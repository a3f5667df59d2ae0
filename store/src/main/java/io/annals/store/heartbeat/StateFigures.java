package io.annals.store.heartbeat;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;

/**
 * A table's share of a job's state, as the job tells it in its heartbeat.
 *
 * @param bytes an estimate
 * @param changes how many the job has taken since its tasks last started
 * @param misses how many of those had to wait for their key's past to be read from the journal
 */
public record StateFigures(
        @JsonProperty("bytes") long bytes,
        @JsonProperty("changes") long changes,
        @JsonProperty("misses") long misses) implements Serializable {
    public StateFigures plus(StateFigures other) {
        return new StateFigures(bytes + other.bytes, changes + other.changes, misses + other.misses);
    }

    /** The share of the changes that were misses. */
    public double missRate() {
        return changes == 0 ? 0 : (double) misses / changes;
    }
}
