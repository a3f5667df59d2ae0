package io.annals.core.journal;

import io.annals.core.journal.ChangeEntry.Kind;
import io.annals.core.journal.ChangeEntry.Mark;
import io.annals.core.row.Micros;
import org.jspecify.annotations.Nullable;

/**
 * A delete of every key that has come from its table in the source, also of keys that arrive later. One that names no
 * table deletes all keys. A snapshot's {@linkplain #isAbsence absence} has this form too, and is not stored.
 *
 * @param log as in {@link ChangeEntry}
 */
public record Truncate(
        Origin origin,
        long time,
        byte[] sequence,
        @Nullable String log,
        @Nullable Capture capture) implements Decoded, ControlEntry {
    /** The truncate as a delete of the key that a row has. */
    public ChangeEntry of(byte[] keyRow) {
        return new ChangeEntry(Kind.TRUNCATE, origin, time, Micros.NONE, sequence, log, keyRow, Mark.NONE, capture);
    }

    /** The truncate as a delete with an empty row, which stands for any key. */
    public ChangeEntry ofAnyKey() {
        return of(new byte[0]);
    }

    /** The reverse of {@link #of}. */
    public static Truncate behind(ChangeEntry delete) {
        return new Truncate(delete.origin(), delete.time(), delete.sequence(), delete.log(), delete.capture());
    }

    /** Whether this is a snapshot's delete of just the keys that it has not read. */
    public boolean isAbsence() {
        return capture != null && capture.role().isSnapshot();
    }

    /** The {@link SourceTable#name} of the table that was truncated, or null. */
    public @Nullable String source() {
        return capture == null ? null : capture.source();
    }
}
