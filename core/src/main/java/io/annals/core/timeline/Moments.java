package io.annals.core.timeline;

import static java.util.Objects.requireNonNull;

import io.annals.core.state.MissException;
import io.annals.core.state.Pages;
import io.annals.core.state.Trimming;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The moments of a key, by time. The newest few, and the one where the current version began, form the
 * <em>head</em>: the one small value that a change in order reads. The rest is in a {@link PageTree}, or has been dropped.
 *
 * <p>Where moments have been dropped, the oldest that is left is the <em>floor</em>. Any search that might need a dropped moment throws
 * {@link MissException}, so the rules need not know what is missing.
 */
final class Moments {
    /** A head that is larger gives all but its last moment to the tree, unless it has no more moments than trimming leaves. */
    private static final int HEAD_BYTES = 512;

    private static final byte[] ABOVE_ANY_SEQUENCE = {(byte) 0xFF};

    /**
     * The oldest moment's time, where there were older ones.
     *
     * @param start the boundary at which its version began, unless it is that boundary itself
     */
    record Floor(long time, @Nullable Moment start) {}

    /**
     * Keeps a timeline from being trimmed for a while.
     *
     * @param untilSeconds by the job's clock
     * @param neededFrom the earliest instant at which a late change has landed during the hold, or {@link Version#OPEN}
     */
    record Hold(long untilSeconds, long neededFrom) {}

    private final PageTree past;
    private final List<PageEntry> recent;

    /** The last boundary in the tree, where it is known without reading a page. */
    private @Nullable Moment pastBoundary;

    /** Of all changes, dropped ones included. */
    private byte[] highestSequence;

    private @Nullable Floor floor;

    /** Whether the key's earliest version has been dropped or has expired, so that none of those here is the earliest. */
    boolean lacksFirstVersion;

    @Nullable
    Hold hold;

    Moments(byte @Nullable [] stored, Pages pages) {
        PageFormat.Head head = stored == null
                ? new PageFormat.Head(0, 0, Change.NOTHING, null, new ArrayList<>(), null, false, null)
                : PageFormat.decodeHead(stored);
        past = new PageTree(pages, head.root(), head.pageCount());
        recent = head.recent();
        pastBoundary = head.pastBoundary();
        highestSequence = head.highestSequence();
        floor = head.floor();
        lacksFirstVersion = head.lacksFirstVersion();
        hold = head.hold();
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
        Moment found = keptFloor(time, mark);
        if (found != null || floor == null) {
            return found;
        } else if (mark == PageEntry.BOUNDARY && time >= floor.time) {
            return floor.start;
        }
        throw new MissException();
    }

    /** The first moment with a mark, at or after a time. */
    @Nullable
    Moment ceiling(long time, int mark) {
        if (floor != null
                && time <= (mark == PageEntry.BOUNDARY && floor.start != null ? floor.start.time() : floor.time)) {
            throw new MissException();
        }
        return keptCeiling(time, mark);
    }

    /** As {@link #floor}, among the moments that have not been dropped. */
    @Nullable
    Moment keptFloor(long time, int mark) {
        Moment found = past.floor(recent, time, mark);
        if (found != null) {
            return found;
        }
        boolean known = mark == PageEntry.BOUNDARY && pastBoundary != null && pastBoundary.time() <= time;
        return known ? pastBoundary : past.floor(time, mark);
    }

    /** As {@link #ceiling}, among the moments that have not been dropped. */
    @Nullable
    Moment keptCeiling(long time, int mark) {
        boolean beyond = mark == PageEntry.BOUNDARY && pastBoundary != null && pastBoundary.time() < time;
        Moment found = beyond || isRecent(time) ? null : past.ceiling(time, mark);
        return found != null ? found : past.ceiling(recent, time, mark);
    }

    boolean hasFloorAt(long time) {
        return floor != null && floor.time == time;
    }

    /** Throws if any moment from a time on may have been dropped. */
    void checkKeptFrom(long time) {
        if (floor != null && time <= floor.time) {
            throw new MissException();
        }
    }

    /** Where the earliest version starts by its changes. It is {@link Version#OPEN} if there is none, or if that version is not here. */
    long firstStart() {
        if (lacksFirstVersion) {
            return Version.OPEN;
        }
        Moment moment =
                floor == null ? ceiling(Long.MIN_VALUE, PageEntry.BOUNDARY) : floor(floor.time, PageEntry.BOUNDARY);
        while (moment != null && moment.row() == null) {
            moment = ceiling(moment.time() + 1, PageEntry.BOUNDARY);
        }
        return moment == null ? Version.OPEN : moment.time();
    }

    /** Whether any change so far has a higher sequence, or may follow a snapshot whatever its sequence is. */
    boolean hasChangeAfter(Change change) {
        return Arrays.compareUnsigned(highestSequence, change.sequence()) > 0;
    }

    byte[] highestSequence() {
        return highestSequence;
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

    /** Whether there are so few moments that none of them is in a page. */
    boolean hasAtMost(int count) {
        return past.isEmpty() && recent.size() <= count;
    }

    /** Drops all moments before one, which becomes the floor in the given form. */
    void dropBefore(Moment oldest) {
        Moment start = oldest.boundary() ? oldest : requireNonNull(floor(oldest.time(), PageEntry.BOUNDARY));
        lacksFirstVersion |= firstStart() < start.time();
        List<PageEntry> kept = new ArrayList<>();
        for (Moment moment = oldest; moment != null; moment = keptCeiling(moment.time() + 1, PageEntry.ANY)) {
            kept.add(moment);
        }
        past.clear();
        pastBoundary = null;
        recent.clear();
        recent.addAll(kept);
        floor = new Floor(oldest.time(), oldest.boundary() ? null : start.withoutOutrankedValues());
        if (recent.size() > PageTree.MAX_ENTRIES) {
            spill();
        }
    }

    /** Gives a key that has no moments a floor, which stands for changes that are not known in detail. */
    void startFrom(Moment oldest, @Nullable Moment start, byte[] sequence) {
        recent.add(oldest);
        floor = new Floor(oldest.time(), start);
        highestSequence = sequence;
        lacksFirstVersion = true;
    }

    /** Writes the changed pages, and returns the head. */
    byte[] save() {
        byte[] head = head();
        if (head.length > HEAD_BYTES && recent.size() > Trimming.DEFAULT.moments()) {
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
        Moment boundary = keptFloor(Version.OPEN, PageEntry.BOUNDARY);
        Moment carried = boundary == null || isRecent(boundary.time()) ? null : boundary;
        return PageFormat.encode(new PageFormat.Head(
                past.root(), past.pageCount(), highestSequence, carried, recent, floor, lacksFirstVersion, hold));
    }
}
