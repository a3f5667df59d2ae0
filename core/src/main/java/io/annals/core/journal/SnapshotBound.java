package io.annals.core.journal;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * Notes that a read was the first or the last of its table in an initial or blocking snapshot. All reads of such a snapshot have one
 * position in the log.
 */
public record SnapshotBound(Origin origin, Details details) implements Decoded, ControlEntry {
    /**
     * The note of its entry in the journal.
     *
     * @param position the read's sequence, in hex
     * @param source as in {@link Capture}
     * @param sentAt as in {@link Capture}
     */
    public record Details(
            @JsonProperty("last") boolean last,
            @JsonProperty("time") long time,
            @JsonProperty("position") String position,
            @JsonProperty("source") @Nullable String source,
            @JsonProperty("sentAt") long sentAt)
            implements Serializable {}

    public static SnapshotBound of(Origin origin, boolean last, long time, byte[] position, Capture capture) {
        return new SnapshotBound(
                origin,
                new Details(last, time, HexFormat.of().formatHex(position), capture.source(), capture.sentAt()));
    }

    public SnapshotBound withOrigin(Origin other) {
        return new SnapshotBound(other, details);
    }

    /** What the snapshot says of the keys that it has not read, if this is its first read. */
    Truncate absence() {
        Capture capture = new Capture(Capture.Role.SNAPSHOT, details.source, details.sentAt, false);
        return new Truncate(origin, details.time, HexFormat.of().parseHex(details.position), null, capture);
    }
}
