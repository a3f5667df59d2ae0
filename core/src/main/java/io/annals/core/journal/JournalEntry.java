package io.annals.core.journal;

import io.annals.core.UserException;
import io.annals.core.row.Micros;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One row of the journal.
 *
 * @param time when it happened, or {@link Micros#NONE}
 * @param log the server's log in which the sequence is a position, if that log's order outranks time
 * @param row the values; the key's alone for a delete; null where no key is known
 * @param note a reject's reason, or the JSON that describes a load or an erasure
 * @param raw a reject's text; or Flink's sign for a row that a changelog takes back
 */
public record JournalEntry(
        Kind kind,
        Origin origin,
        long time,
        long until,
        byte[] sequence,
        @Nullable String log,
        byte @Nullable [] row,
        @Nullable String note,
        @Nullable String raw)
        implements Serializable {
    public static final byte[] NO_SEQUENCE = {};

    /** What an entry records. The labels are stored. */
    public enum Kind {
        CHANGE("change"),
        DELETE("delete"),
        SNAPSHOT_READ("snapshot-read"),
        VERSION("version"),
        VERSION_END("version-end"),
        EXTRACT_ROW("extract-row"),
        EXTRACT_ABSENCE("extract-absence"),
        REJECT("reject"),
        LOAD("load"),
        RETRACTION("retraction"),
        ERASURE("erasure"),
        /** What is left of an entry about a key that has been erased. */
        ERASED("erased"),
        /** A record that says nothing. It moves the offset on, and is not stored. */
        SKIPPED("skipped");

        private static final Map<String, Kind> BY_LABEL =
                Arrays.stream(values()).collect(Collectors.toMap(Kind::label, kind -> kind));

        private final String label;

        Kind(String label) {
            this.label = label;
        }

        public String label() {
            return label;
        }

        public static Kind ofLabel(String label) {
            Kind kind = BY_LABEL.get(label);
            if (kind == null) {
                throw new UserException(
                        "The journal has an entry of the unknown kind '" + label + "'. Use a newer Annals.");
            }
            return kind;
        }

        /** Whether it says something about one key at its own time. */
        public boolean isChange() {
            return this == CHANGE || this == DELETE || this == SNAPSHOT_READ || this == VERSION || this == VERSION_END;
        }

        public boolean isExtracted() {
            return this == EXTRACT_ROW || this == EXTRACT_ABSENCE;
        }

        /** Whether it says that its key does not exist. */
        public boolean isGone() {
            return this == DELETE || this == VERSION_END || this == EXTRACT_ABSENCE;
        }
    }

    public static JournalEntry of(Kind kind, Origin origin, long time, byte @Nullable [] row) {
        return new JournalEntry(kind, origin, time, Micros.NONE, NO_SEQUENCE, null, row, null, null);
    }

    /** An entry that has an origin and nothing else. */
    public static JournalEntry trace(Kind kind, Origin origin) {
        return of(kind, origin, Micros.NONE, null);
    }

    public JournalEntry withRaw(String text) {
        return new JournalEntry(kind, origin, time, until, sequence, log, row, note, text);
    }

    public JournalEntry withNote(String text) {
        return new JournalEntry(kind, origin, time, until, sequence, log, row, text, raw);
    }

    public JournalEntry withLog(@Nullable String name) {
        return new JournalEntry(kind, origin, time, until, sequence, name, row, note, raw);
    }

    /** The lowest format of a table whose readers all understand this entry. */
    public int format() {
        return log == null ? 1 : 2;
    }
}
