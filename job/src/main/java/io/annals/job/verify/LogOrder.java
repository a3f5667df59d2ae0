package io.annals.job.verify;

import static java.util.Objects.requireNonNullElse;

import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ChangeEntry.Kind;
import io.annals.core.journal.ControlEntries;
import io.annals.core.row.Micros;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Gives each of a key's changes the instant at which it counts, where a database's log outranks time, and adds what snapshots end. */
final class LogOrder {
    private static final long HOUR = Duration.ofHours(1).toNanos() / 1000;
    private static final long WEEK = Duration.ofDays(7).toNanos() / 1000;
    private static final Comparator<Step> BY_OWN_TIME = Comparator.comparingLong(step -> step.entry.time());

    private final List<Long> restores;
    private final List<ChangeEntry> absences;

    LogOrder(ControlEntries control) {
        restores = requireNonNullElse(control.tableSchema().tracking().restores(), List.of());
        absences = control.snapshots().ending().stream()
                .map(snapshot -> snapshot.absence().ofAnyKey())
                .toList();
    }

    /**
     * A change of a server's log takes the time of any that is later in it and up to an hour earlier. A snapshot's read takes the time
     * of any change that follows it in the log and is up to a week earlier.
     */
    List<Step> place(List<Step> counted) {
        counted.sort(BY_OWN_TIME);
        List<Step> placed = new ArrayList<>(counted.size());
        Map<String, Step> highest = new HashMap<>();
        for (Step step : counted) {
            String log = step.entry.log();
            if (log != null && isBehind(step, highest.merge(log, step, LogOrder::higher))) {
                step.time =
                        earliest(counted, step, HOUR, other -> log.equals(other.entry.log()) && isBehind(step, other));
            }
            if (step.kind == Kind.SNAPSHOT_READ) {
                step.time = earliest(counted, step, WEEK, other -> speaksOf(other, step) && follows(other, step));
                step.level = step.time < step.entry.time() ? Step.Level.OVERTAKEN_READ : step.level;
            }
            if (step.kind != Kind.SNAPSHOT_GAP) {
                placed.add(step);
            }
        }
        for (ChangeEntry absence : absences) {
            Step step = new Step(absence);
            if (!isSpared(counted, step)) {
                placed.add(step);
            }
        }
        return placed;
    }

    /** A snapshot's absence is a truncate of each key that has neither one of its reads nor an earlier change that follows it in the log. */
    private boolean isSpared(List<Step> counted, Step absence) {
        return counted.stream()
                        .anyMatch(step -> (step.kind == Kind.SNAPSHOT_READ || step.kind == Kind.SNAPSHOT_GAP)
                                && step.comparePositions(absence) == 0
                                && Math.abs(step.entry.time() - absence.time) <= WEEK)
                || earliest(counted, absence, WEEK, step -> step.isChangeOrDelete() && follows(step, absence))
                        < absence.time;
    }

    /** The earliest own time among a step and those within reach before it that pass a test. None is within reach across a restore. */
    private long earliest(List<Step> byOwnTime, Step of, long reach, Predicate<Step> test) {
        long own = of.entry.time();
        long from = restores.stream().filter(time -> time <= own).reduce(own - reach, Math::max);
        for (Step step : byOwnTime.subList(firstFrom(byOwnTime, from), firstFrom(byOwnTime, own))) {
            if (test.test(step)) {
                return step.entry.time();
            }
        }
        return own;
    }

    private static int firstFrom(List<Step> byOwnTime, long time) {
        int low = 0;
        for (int high = byOwnTime.size(); low < high; ) {
            int middle = (low + high) >>> 1;
            if (byOwnTime.get(middle).entry.time() < time) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    private static Step higher(Step one, Step other) {
        return isBehind(one, other) ? other : one;
    }

    private static boolean isBehind(Step step, Step other) {
        return step.comparePositions(other) < 0;
    }

    /** The positions of PostgreSQL's first streamed transaction may be from before the snapshot's, so there the connector's clock tells. */
    private static boolean follows(Step change, Step read) {
        long readSentAt = read.sentAt() == Micros.NONE ? read.entry.time() : read.sentAt();
        return isBehind(read, change) || (change.sentAt() != Micros.NONE && change.sentAt() >= readSentAt);
    }

    private static boolean speaksOf(Step change, Step read) {
        return change.isChangeOrDelete()
                || (change.kind == Kind.TRUNCATE
                        && (change.table().equals(read.table())
                                || change.table().isEmpty()
                                || read.table().isEmpty()));
    }
}
