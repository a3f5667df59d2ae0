package io.annals.job.source;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.store.data.KeyGroups;
import io.annals.store.feed.HistoryCommits;

/**
 * How far a reader has sent a history, for a range of key groups. It is part of savepoints.
 *
 * @param journal the UUID of the journal, by which a table is told from a later one of its name
 * @param key the types of the key's columns, as far as they bear on its bytes
 * @param basis what must be the same for the history's commits to be followed: its UUID, its last migration and the declared columns
 * @param snapshot the last one that has been sent whole, and perhaps some keys of the next. With {@link HistoryCommits#NO_SNAPSHOT},
 *     only a comparison of all rows tells what is left to send.
 */
public record FeedPosition(
        @JsonProperty("first") int first,
        @JsonProperty("last") int last,
        @JsonProperty("journal") String journal,
        @JsonProperty("key") String key,
        @JsonProperty("basis") String basis,
        @JsonProperty("snapshot") long snapshot) {
    KeyGroups groups() {
        return new KeyGroups(first, last);
    }

    /** The same position, for those of its groups that are among some others. The two must overlap. */
    FeedPosition within(KeyGroups others) {
        return new FeedPosition(
                Math.max(first, others.first()), Math.min(last, others.last()), journal, key, basis, snapshot);
    }

    FeedPosition at(long other) {
        return new FeedPosition(first, last, journal, key, basis, other);
    }
}
