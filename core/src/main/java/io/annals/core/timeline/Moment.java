package io.annals.core.timeline;

import io.annals.core.journal.Capture;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An instant of a key's timeline: the changes there, lowest rank first, and what they come to.
 *
 * @param row the values that hold from here; null if the key does not exist
 * @param boundary false if this only continues the version before it
 */
record Moment(long time, List<Change> changes, byte @Nullable [] row, long until, boolean boundary, Notes notes)
        implements PageEntry {
    /**
     * What only the rules for change data capture need to know of a moment.
     *
     * @param idle how many of its highest changes are not about the key's row, such as the truncate of another partition
     * @param source that of the key's last change so far that names one
     * @param spaced whether its values are those of a {@linkplain Capture.Role#MYSQL_SNAPSHOT snapshot of MySQL}
     */
    record Notes(int idle, long source, boolean spaced) {
        static final Notes NONE = new Notes(0, Change.UNKNOWN_SOURCE, false);

        static Notes of(int idle, long source, boolean spaced) {
            return idle == 0 && source == Change.UNKNOWN_SOURCE && !spaced ? NONE : new Notes(idle, source, spaced);
        }
    }

    @Override
    public int marks() {
        int marks = ANY | (boundary ? BOUNDARY : 0);
        for (int i = 0; i < changes.size(); i++) {
            Change change = changes.get(i);
            marks |= (change.isReadOrGap() ? READ : 0) | (change.logged() != null ? LOGGED : 0);
        }
        return marks;
    }

    /** The change that counts here. Null where all changes have moved away, or are idle. */
    @Nullable
    Change winner() {
        int index = changes.size() - 1 - notes.idle;
        return index < 0 ? null : changes.get(index);
    }

    /** The row of the change that counts here. Null for a delete, and where no change counts. */
    byte @Nullable [] given() {
        Change winner = winner();
        return winner == null ? null : winner.row();
    }

    /** The change that the extract at this instant makes, or null if no extract says anything of the key here. */
    @Nullable
    Change extractChange() {
        for (Change change : changes) {
            if (change.isAtExtract()) {
                return change;
            }
        }
        return null;
    }

    long source() {
        return notes.source;
    }

    boolean saysTheSameAs(Moment other) {
        return boundary == other.boundary
                && until == other.until
                && Arrays.equals(row, other.row)
                && notes.equals(other.notes);
    }
}
