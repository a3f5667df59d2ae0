package io.annals.core.timeline;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All moments of a key, by time. The newest few, and the one where the current version began, form the
 * <em>head</em>: the one small value that a change in order reads. The rest is in a {@link PageTree}.
 */
final class Moments {
    /** A head that is larger gives all but its last moment to the tree. */
    private static final int HEAD_BYTES = 512;

    private static final byte[] ABOVE_ANY_SEQUENCE = {(byte) 0xFF};

    private final PageTree past;
    private final List<PageEntry> recent;
    /** The last boundary in the tree, where it is known without reading a page. */
    private @Nullable Moment pastBoundary;

    private byte[] highestSequence;

    Moments(byte @Nullable [] stored, Pages pages) {
        PageFormat.Head head = stored == null
                ? new PageFormat.Head(0, 0, Change.NOTHING, null, new ArrayList<>())
                : PageFormat.decodeHead(stored);
        past = new PageTree(pages, head.root(), head.pageCount());
        recent = head.recent();
        pastBoundary = head.pastBoundary();
        highestSequence = head.highestSequence();
    }

    @Nullable
    Moment last() {
        return recent.isEmpty() ? null : (Moment) recent.get(recent.size() - 1);
    }

    @Nullable
    Moment at(long time) {
        Moment found = floor(time, PageEntry.ANY);
        return found != null && found.time() == time ? found : null;
    }

    /** The last moment that is earlier than a time. */
    @Nullable
    Moment before(long time) {
        return floor(time - 1, PageEntry.ANY);
    }

    /** The first moment that is later than a time. */
    @Nullable
    Moment after(long time) {
        return ceiling(time + 1, PageEntry.ANY);
    }

    /** The last moment with a mark, at or before a time. */
    @Nullable
    Moment floor(long time, int mark) {
        Moment found = past.floor(recent, time, mark);
        if (found != null) {
            return found;
        }
        boolean known = mark == PageEntry.BOUNDARY && pastBoundary != null && pastBoundary.time() <= time;
        return known ? pastBoundary : past.floor(time, mark);
    }

    /** The first moment with a mark, at or after a time. */
    @Nullable
    Moment ceiling(long time, int mark) {
        boolean beyond = mark == PageEntry.BOUNDARY && pastBoundary != null && pastBoundary.time() < time;
        Moment found = beyond || isRecent(time) ? null : past.ceiling(time, mark);
        return found != null ? found : past.ceiling(recent, time, mark);
    }

    /** Whether any change so far has a higher sequence, or may follow a snapshot whatever its sequence is. */
    boolean hasChangeAfter(Change change) {
        return Arrays.compareUnsigned(highestSequence, change.sequence()) > 0;
    }

    void put(Moment moment) {
        for (Change change : moment.changes()) {
            byte[] sequence = change.startsStream() ? ABOVE_ANY_SEQUENCE : change.sequence();
            if (Arrays.compareUnsigned(sequence, highestSequence) > 0) {
                highestSequence = sequence;
            }
        }
        if (isRecent(moment.time())) {
            PageTree.place(recent, moment);
            if (recent.size() > PageTree.MAX_ENTRIES) {
                spill();
            }
        } else {
            past.put(moment);
            pastBoundary = null;
        }
    }

    /** Writes the changed pages, and returns the head. */
    byte[] save() {
        byte[] head = head();
        if (head.length > HEAD_BYTES && recent.size() > 1) {
            spill();
            head = head();
        }
        past.flush();
        return head;
    }

    private boolean isRecent(long time) {
        return past.isEmpty() || time >= recent.get(0).time();
    }

    private void spill() {
        List<PageEntry> older = recent.subList(0, recent.size() - 1);
        Moment boundary = past.floor(older, Version.OPEN, PageEntry.BOUNDARY);
        if (boundary != null) {
            pastBoundary = boundary;
        }
        past.append(older);
        older.clear();
    }

    private byte[] head() {
        Moment boundary = floor(Version.OPEN, PageEntry.BOUNDARY);
        Moment carried = boundary == null || isRecent(boundary.time()) ? null : boundary;
        return PageFormat.encode(new PageFormat.Head(past.root(), past.pageCount(), highestSequence, carried, recent));
    }
}
