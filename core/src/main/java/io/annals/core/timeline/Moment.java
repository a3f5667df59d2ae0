package io.annals.core.timeline;

import io.annals.core.journal.Capture;
import io.annals.core.state.Sources;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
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
     * What only the rules for change data capture and for filters need to know of a moment.
     *
     * @param idle how many of its highest changes are not about the key's row, such as the truncate of another partition
     * @param source that of the key's last change so far that names one
     * @param spaced whether its values are those of a {@linkplain Capture.Role#MYSQL_SNAPSHOT snapshot of MySQL}
     * @param vague whether its values are from a version in the history, and not from the changes. They may then differ from the last
     *     change's in all that makes no version, and {@code spaced} says only what may be.
     */
    record Notes(int idle, long source, boolean spaced, boolean vague, FilteredOut filteredOut) {
        static final Notes NONE = new Notes(0, Sources.UNKNOWN, false, false, FilteredOut.NO);

        static Notes of(int idle, long source, boolean spaced, boolean vague, FilteredOut filteredOut) {
            return idle == 0 && source == Sources.UNKNOWN && !spaced && !vague && filteredOut == FilteredOut.NO
                    ? NONE
                    : new Notes(idle, source, spaced, vague, filteredOut);
        }
    }

    /** Whether the key's last row or own delete so far is a row that has failed the table's filter. A truncate or an extract's absence leaves that as it is. */
    enum FilteredOut {
        NO,
        YES,
        /** The key's changes are known only by their bounds. */
        UNKNOWN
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

    /** The first of its changes that is of a kind, if any is. */
    @Nullable
    Change find(Change.Kind kind) {
        for (int i = 0; i < changes.size(); i++) {
            if (changes.get(i).kind() == kind) {
                return changes.get(i);
            }
        }
        return null;
    }

    /** The moment as a floor may have it, whose changes are never resolved again. Later extracts may still repeat its extract's row. */
    Moment withoutOutrankedValues() {
        int winner = changes.size() - 1 - notes.idle;
        if (winner <= 0) {
            return this;
        }
        List<Change> kept = IntStream.range(0, changes.size())
                .mapToObj(index -> {
                    Change change = changes.get(index);
                    boolean needed = index >= winner
                            || change.row() == null
                            || change.isAtExtract()
                            || change.kind() == Change.Kind.VERSION_START;
                    return needed ? change : change.withRow(Change.NOTHING);
                })
                .toList();
        return new Moment(time, kept, row, until, boundary, notes);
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
