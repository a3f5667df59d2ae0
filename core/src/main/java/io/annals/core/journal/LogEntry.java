package io.annals.core.journal;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** Says who gave the command that has written the other control entries of its epoch, why, and to what effect. */
public record LogEntry(Origin origin, Details details) implements ControlEntry {
    public static final String MIGRATION = "migration";

    /**
     * The note of its entry in the journal. Annals puts no key and no value in it.
     *
     * @param kind such as load, retraction or migration
     */
    public record Details(
            @JsonProperty("kind") String kind,
            @JsonProperty("user") String user,
            @JsonProperty("reason") @Nullable String reason,
            @JsonProperty("effect") String effect)
            implements Serializable {}

    /** Who gives a command, and why. */
    public record Author(String user, @Nullable String reason) {
        /** The entry of a command that has a table in an epoch. */
        public LogEntry log(String kind, long epoch, long recordedAt, String effect) {
            return new LogEntry(new Origin(epoch, 0, kind, 0, 0, recordedAt), new Details(kind, user, reason, effect));
        }
    }
}
