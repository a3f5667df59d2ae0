package io.annals.core.timeline;

import java.util.ArrayList;
import java.util.List;

/**
 * Finds the instant at which a change counts, where a database's log outranks its time, and the changes that must move
 * because of it.
 *
 * <p>A snapshot read counts at its own time, or at the first change that follows it in the log if that is earlier, as far
 * back as positions can be {@linkplain Restores compared}.
 *
 * <p>A {@linkplain Change.Logged logged} change counts at the earliest of its own time and those of the changes after
 * it in its log, up to an hour back. If B starts at 23 and waits for a lock, while A runs at 26 and commits first, the
 * log has A@26 and then B@23. Both count at 23, where B's later position wins.
 */
final class Placement {
    private static final long MAX_SHIFT = Change.Logged.MAX_SHIFT;

    /** A change that counts too late, and where it is now. */
    record Overtaken(long time, Change change) {}

    private final Moments moments;
    private final Restores restores;
    private boolean logRanBackTooFar;

    Placement(Moments moments, Restores restores) {
        this.moments = moments;
        this.restores = restores;
    }

    void startChange() {
        logRanBackTooFar = false;
    }

    /** Whether a search for this change has met two changes whose times contradict their log by more than can be put right. */
    boolean logRanBackTooFar() {
        return logRanBackTooFar;
    }

    /** Where a change that has the given time counts, among the changes so far. */
    long timeOf(long time, Change change) {
        if (!change.mayMove() || !moments.hasChangeAfter(change)) {
            return time;
        }
        return change.logged() == null ? timeOfRead(time, change) : timeOfLogged(time, change);
    }

    /** The changes that must move back to the given time, which is the own time of a change that has just come. */
    List<Overtaken> overtakenBy(long time, Change change) {
        List<Overtaken> overtaken = new ArrayList<>();
        Moment moment = moments.ceiling(time + 1, PageEntry.READ);
        long last = time + Restores.MAX_SNAPSHOT;
        for (; moment != null && moment.time() <= last; moment = moments.ceiling(moment.time() + 1, PageEntry.READ)) {
            for (Change read : moment.changes()) {
                if (read.isRead() && restores.yields(read, change, time)) {
                    overtaken.add(new Overtaken(moment.time(), read));
                }
            }
        }
        if (change.logged() != null) {
            addOvertakenLogged(time, change, overtaken);
        }
        return overtaken;
    }

    /** The search starts an hour before the read's reach, since a change whose own time is within reach may count up to an hour earlier. */
    private long timeOfRead(long time, Change read) {
        long earliest = time;
        Moment moment = moments.ceiling(restores.reachOf(read) - MAX_SHIFT, PageEntry.ANY);
        for (; moment != null && moment.time() < earliest; moment = moments.after(moment.time())) {
            for (Change change : moment.changes()) {
                long own = change.ownTime(moment.time());
                earliest = own < earliest && restores.yields(read, change, own) ? own : earliest;
            }
        }
        return earliest;
    }

    /**
     * A change with a time in the last hour may itself count an hour earlier, so the search goes back for two. It ends
     * sooner at a change that is not later in the log and has not moved, since whatever could move this one from
     * further back would have moved that one.
     */
    private long timeOfLogged(long time, Change change) {
        long earliest = time;
        Moment moment = moments.keptFloor(time - 1, PageEntry.LOGGED);
        while (moment != null) {
            boolean last = moment.time() < time - 2 * MAX_SHIFT;
            for (Change other : moment.changes()) {
                if (other.sharesLogWith(change) && !other.hasLaterPositionThan(change)) {
                    last |= other.loggedTime() == moment.time();
                } else if (other.sharesLogWith(change) && isWithinReach(time, other.loggedTime())) {
                    earliest = Math.min(earliest, other.loggedTime());
                }
            }
            if (last) {
                return earliest;
            }
            moment = moments.keptFloor(moment.time() - 1, PageEntry.LOGGED);
        }
        moments.checkKeptFrom(time - 2 * MAX_SHIFT);
        return earliest;
    }

    /** The search ends at a change that is not earlier in the log and has not moved: it has overtaken all beyond it. */
    private void addOvertakenLogged(long time, Change change, List<Overtaken> overtaken) {
        Moment moment = moments.ceiling(time + 1, PageEntry.LOGGED);
        while (moment != null) {
            boolean last = moment.time() > time + MAX_SHIFT;
            for (Change other : moment.changes()) {
                if (other.sharesLogWith(change) && !change.hasLaterPositionThan(other)) {
                    last |= other.loggedTime() == moment.time();
                } else if (other.sharesLogWith(change) && isWithinReach(other.loggedTime(), time)) {
                    overtaken.add(new Overtaken(moment.time(), other));
                }
            }
            moment = last ? null : moments.ceiling(moment.time() + 1, PageEntry.LOGGED);
        }
    }

    /** Whether a change may move to the time of one that is later in its log. Notes it if not. */
    private boolean isWithinReach(long time, long timeOfLater) {
        if (timeOfLater < restores.before(time)) {
            return false;
        }
        boolean within = time - timeOfLater <= MAX_SHIFT;
        logRanBackTooFar |= !within;
        return within;
    }
}
