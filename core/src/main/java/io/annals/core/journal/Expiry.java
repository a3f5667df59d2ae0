package io.annals.core.journal;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sets a table's cut-off. The versions that ended at or before it have left the history, and what only they needed has left the journal. */
public record Expiry(Origin origin, Details details) implements ControlEntry {
    /** The cut-off of a table that has had no expiry. */
    public static final long NO_CUT_OFF = Long.MIN_VALUE;

    /**
     * The note of its entry in the journal.
     *
     * @param retention the setting that was confirmed or followed, or null if the cut-off was given as a time
     * @param loads those with an entry up to the cut-off for a key that has lost any in this expiry
     * @param knownFrom the last time at which an entry up to the cut-off was recorded for a key that has lost any. What was known
     *     before then can no longer be told in full.
     */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Details(
            @JsonProperty("cutOff") long cutOff,
            @JsonProperty("retention") @Nullable String retention,
            @JsonProperty("loads") List<Integer> loads,
            @JsonProperty("knownFrom") long knownFrom)
            implements Serializable {}

    public long cutOff() {
        return details.cutOff;
    }
}
