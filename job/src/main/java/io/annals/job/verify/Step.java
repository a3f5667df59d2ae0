package io.annals.job.verify;

import static java.util.Objects.requireNonNullElse;

import io.annals.core.journal.Capture;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ChangeEntry.Kind;
import io.annals.core.journal.ChangeEntry.Mark;
import io.annals.core.row.Micros;
import java.util.Arrays;
import java.util.Comparator;

/** One thing that happens to a key: a change, a truncate, or what an extract says. The rules move it, rank it and take columns from it. */
final class Step {
    /** Of the steps at one instant, the last counts. */
    static final Comparator<Step> ORDER = (one, other) ->
            one.time != other.time ? Long.compare(one.time, other.time) : Step.AT_AN_INSTANT.compare(one, other);

    private static final Comparator<Step> AT_AN_INSTANT = Comparator.<Step, Level>comparing(step -> step.level)
            .thenComparingLong(step -> step.level == Level.OVERRIDE ? step.epoch : 0)
            .thenComparing(step -> step.entry.sequence(), Arrays::compareUnsigned)
            .thenComparingLong(step -> step.epoch)
            .thenComparing(Step::topic)
            .thenComparingInt(step -> step.partition)
            .thenComparingLong(step -> step.entry.origin().position());

    /** What ranks the steps at one instant before all else, lowest first. */
    enum Level {
        VERSION_END,
        OVERTAKEN_READ,
        CHANGE,
        EXTRACT,
        OVERRIDE
    }

    final ChangeEntry entry;
    Kind kind;
    byte[] row;

    /** The instant at which it counts. */
    long time;

    Level level;

    /** With the entry's position, the place by which it ranks. */
    long epoch;

    int partition;

    Step(ChangeEntry entry) {
        this.entry = entry;
        kind = entry.kind();
        row = entry.row();
        time = entry.time();
        epoch = entry.origin().epoch();
        partition = entry.origin().partition();
        level = switch (kind) {
            case VERSION_END -> Level.VERSION_END;
            case OVERRIDE, OVERRIDE_DELETE -> Level.OVERRIDE;
            default -> Level.CHANGE;
        };
    }

    /** Empty for an entry of a load, whose files rank by their places and not by their names. */
    String topic() {
        return entry.origin().load() == 0 ? entry.origin().source() : "";
    }

    /** The stated end. An imported version has an entry of its own for that. */
    long until() {
        return kind == Kind.VERSION ? Micros.NONE : entry.until();
    }

    boolean endsKey() {
        return kind.isGone()
                || (kind == Kind.SNAPSHOT_READ && (entry.mark() == Mark.DELETED || entry.mark() == Mark.FILTERED_OUT));
    }

    boolean isChangeOrDelete() {
        return kind == Kind.CHANGE || kind == Kind.DELETE;
    }

    boolean has(Capture.Role role) {
        return entry.capture() != null && entry.capture().role() == role;
    }

    /** The source's table, or empty if the entry does not say. */
    String table() {
        return entry.capture() == null ? "" : requireNonNullElse(entry.capture().source(), "");
    }

    long sentAt() {
        return entry.capture() == null ? Micros.NONE : entry.capture().sentAt();
    }

    int comparePositions(Step other) {
        return Arrays.compareUnsigned(entry.sequence(), other.entry.sequence());
    }
}
