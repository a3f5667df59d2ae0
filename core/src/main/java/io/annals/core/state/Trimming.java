package io.annals.core.state;

import java.time.Duration;

/**
 * How much of its past a timeline keeps in a job's state. No value changes an answer: what is dropped is read from the journal when it
 * is needed.
 *
 * @param moments how many of the newest moments stay
 * @param holdMillis for how long a timeline keeps more after a change has landed behind those, and a deleted key keeps its timeline
 */
public record Trimming(int moments, long holdMillis) {
    public static final Trimming DEFAULT =
            new Trimming(6, Duration.ofMinutes(10).toMillis());
}
