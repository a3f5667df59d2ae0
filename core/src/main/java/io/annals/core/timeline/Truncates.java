package io.annals.core.timeline;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Origin;
import io.annals.core.journal.SourceTable;
import io.annals.core.journal.Truncate;
import io.annals.core.state.MissException;
import io.annals.core.state.Sources;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;

/**
 * A table's truncates, in the order of their times. Each is a change of every key, but a timeline holds only those that
 * {@linkplain #after may end} one of its rows, or that are {@linkplain #around around} one of its changes. Any other would find
 * the key gone already, or is of another source than the key. The snapshots' absences are listed here too, and
 * {@link Absences} says which of them a timeline holds.
 */
public final class Truncates {
    /** One truncate, as a change of any key. */
    record Delete(Truncate entry, Change change) {
        long time() {
            return entry.time();
        }
    }

    private final NavigableMap<Long, List<Delete>> byTime = new TreeMap<>();
    private final NavigableMap<Long, List<Delete>> absences = new TreeMap<>();
    private final Map<Origin, Delete> byOrigin = new HashMap<>();
    private final Map<Long, NavigableSet<Long>> timesBySource = new HashMap<>();
    private final boolean severalSources;

    /** The names of the sources from which only snapshot reads have come. */
    private final Map<Long, String> onlyRead = new HashMap<>();

    private final Set<Long> read = new HashSet<>();

    /** How far a change or a truncate may be from its own time. */
    private final long shift;

    Truncates(ControlEntries control) {
        List<Truncate> truncates = control.truncates();
        for (Truncate truncate : truncates) {
            Delete delete = new Delete(truncate, Change.of(control.ranked(truncate.ofAnyKey())));
            (truncate.isAbsence() ? absences : byTime)
                    .computeIfAbsent(truncate.time(), any -> new ArrayList<>())
                    .add(delete);
            byOrigin.put(truncate.origin(), delete);
            if (!truncate.isAbsence()) {
                timesBySource
                        .computeIfAbsent(delete.change.source(), any -> new TreeSet<>())
                        .add(truncate.time());
            }
        }
        shift = truncates.stream().anyMatch(truncate -> truncate.log() != null) ? Change.Logged.MAX_SHIFT : 0;
        severalSources = control.hasSeveralSources();
        List<SourceTable> tables = severalSources ? control.sourceTables() : List.of();
        tables.stream()
                .filter(SourceTable::bySnapshot)
                .forEach(table -> onlyRead.put(Sources.hashOf(table.name()), table.name()));
        read.addAll(onlyRead.keySet());
        tables.stream()
                .filter(table -> !table.bySnapshot())
                .forEach(table -> onlyRead.remove(Sources.hashOf(table.name())));
    }

    boolean isEmpty() {
        return byTime.isEmpty();
    }

    boolean hasSeveralSources() {
        return severalSources;
    }

    /** The absences, by their times. */
    NavigableMap<Long, List<Delete>> absences() {
        return absences;
    }

    /** Whether a snapshot has read a source under its own name. It is known only where there are several sources. */
    boolean hasBeenRead(long source) {
        return read.contains(source);
    }

    Delete deleteOf(Truncate truncate) {
        return requireNonNull(byOrigin.get(truncate.origin()));
    }

    /** Whether a truncate ends a key whose last change came from the given source. */
    boolean ends(Change truncate, long source) {
        return truncate.source() == Sources.UNKNOWN
                || truncate.source() == source
                || (isUnknown(source) && !severalSources);
    }

    /** With one source, it makes no difference whether a key's is that one or none. With several, a vague one is a miss. */
    private boolean isUnknown(long source) {
        if (severalSources && Sources.isVague(source)) {
            throw new MissException();
        }
        return source == Sources.UNKNOWN || Sources.isVague(source);
    }

    /** The truncates to whose times a log's order may move a change, and those that the change may move. */
    List<Delete> around(long time, Change change, Restores restores) {
        List<Delete> found = between(time - 2 * shift, time + shift);
        if (change.isRead()) {
            between(restores.reachOf(change), time).stream()
                    .filter(delete -> restores.yields(change, delete.change, delete.time()))
                    .findFirst()
                    .ifPresent(found::add);
        }
        return found;
    }

    /** The truncates that may end the row of a moment: the next one of its source, and all that a log's order may put beside either. */
    List<Delete> after(Moment moment) {
        long from = moment.time() + shift;
        List<Delete> found = between(moment.time() - shift, from);
        long next = isUnknown(moment.source()) && !severalSources
                ? requireNonNullElse(byTime.higherKey(from), Version.OPEN)
                : Math.min(next(Sources.UNKNOWN, from), next(moment.source(), from));
        if (next != Version.OPEN) {
            found.addAll(between(next - shift, next + shift));
        }
        return found;
    }

    /** The earliest instant at which a change can count, and still be moved by a truncate at this time or move it. */
    public long reachOf(long time) {
        return time - 2 * shift;
    }

    /** Whether a row of this source may really be in another table, so that a truncate of that one would miss it. */
    boolean isUnsure(long source) {
        return severalSources && (isUnknown(source) || onlyRead.containsKey(source));
    }

    /**
     * Whether a truncate that spares a row may have been meant for it. A snapshot reads a partitioned table under its own name,
     * which is then a source from which no change has ever been streamed. A snapshot that has also read the truncated table has
     * told which rows that has.
     *
     * @param alsoReadThere whether the row had come from the truncated table just before
     */
    boolean mayBeMeant(Delete delete, long source, BooleanSupplier alsoReadThere) {
        if (ends(delete.change, source) || !isUnsure(source)) {
            return false;
        }
        String name = onlyRead.get(source);
        return name == null
                || (SourceTable.mayBePartition(requireNonNull(delete.entry.source()), name)
                        && (!read.contains(delete.change.source()) || alsoReadThere.getAsBoolean()));
    }

    /** The truncates from one time through another, in a list of their own. */
    List<Delete> between(long from, long to) {
        List<Delete> found = new ArrayList<>();
        if (from <= to) {
            byTime.subMap(from, true, to, true).values().forEach(found::addAll);
        }
        return found;
    }

    private long next(long source, long time) {
        NavigableSet<Long> times = timesBySource.get(source);
        return times == null ? Version.OPEN : requireNonNullElse(times.higher(time), Version.OPEN);
    }
}
