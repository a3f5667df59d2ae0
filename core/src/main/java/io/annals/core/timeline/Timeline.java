package io.annals.core.timeline;

import static java.util.Objects.requireNonNull;

import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.SnapshotSurvey;
import io.annals.core.journal.SourceSnapshot;
import io.annals.core.journal.Truncate;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.state.Bounds;
import io.annals.core.state.MissException;
import io.annals.core.state.Pages;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One key's changes, and the versions that follow from them. Changes may be applied in any order: the
 * edits always add up to the same history.
 *
 * <p>Extracts are the exception. What they say at their instants is applied first, in time order, and only where they differ from the
 * extract before. With extracts at 10, 20 and 30 that all say gold, the timeline holds gold@10 alone; a
 * late silver@15 then materializes gold@20, and leaves gold [10,15), silver [15,20), gold [20,).
 *
 * <p>A job keeps only a timeline's {@linkplain Trimmer newest moments}. Any method may then throw {@link MissException}.
 */
public final class Timeline {
    private final Key key;
    private final Rules rules;
    private final Moments moments;
    private final Placement placement;
    private final ExtractSchedule.OfKey extracts;
    private final Doubts doubts;
    private final Absences absences;
    private final Trimmer trimmer;

    /** Truncates that the last changes may have made matter. */
    private final Deque<Truncates.Delete> due = new ArrayDeque<>(0);

    private boolean hasTie;

    /** Opens a timeline from what {@link #save} returned, or a new one from null. */
    public Timeline(Key key, Rules rules, byte @Nullable [] head, Pages pages) {
        this.key = key;
        this.rules = rules;
        this.moments = new Moments(head, pages);
        this.placement = new Placement(moments, rules.restores());
        this.doubts = new Doubts(key, rules, moments, placement);
        this.extracts = rules.extracts().of(key);
        this.absences = new Absences(rules, moments);
        this.trimmer = new Trimmer(moments);
    }

    /**
     * Gives an empty timeline a floor, without reading the key's changes. No extract or truncate may be later than the bounds, unless
     * the key does not exist.
     *
     * @param version the key's version at the bounds' time, or null if it has none
     * @param spaced whether that version may have had a change from a snapshot of MySQL
     */
    public Timeline assume(Bounds bounds, @Nullable Version version, boolean spaced) {
        byte[] row = version == null ? null : version.row();
        long until = version == null ? Version.OPEN : version.end();
        List<Change> changes = List.of(Change.assumed(row, until));
        Moment.Notes notes = Moment.Notes.of(
                0,
                bounds.source(),
                spaced,
                version != null || bounds.statedEnds(),
                version == null ? Moment.FilteredOut.UNKNOWN : Moment.FilteredOut.NO);
        Moment start = version == null || version.start() == bounds.time() || version.start() == Version.ALWAYS
                ? null
                : new Moment(version.start(), changes, row, until, true, Moment.Notes.NONE);
        // Whether a version is the key's earliest cannot be told from bounds.
        long time = version == null && rules.firstFrom() != Version.OPEN ? Bounds.ALL.time() : bounds.time();
        moments.startFrom(new Moment(time, changes, row, until, start == null, notes), start, bounds.highestSequence());
        return this;
    }

    public Trimmer trimmer() {
        return trimmer;
    }

    /** How many pages a saved timeline has. They are numbered from 0. */
    public static long pageCount(byte[] head) {
        return PageFormat.pageCount(head);
    }

    public boolean isEmpty() {
        return moments.last() == null;
    }

    /** Whether the key has a change after this time. */
    public boolean isLate(long time) {
        Moment last = moments.last();
        return last != null && time < last.time();
    }

    /** Whether the change that counts at exactly this time gives the key values. */
    public boolean hasRowAt(long time) {
        Moment moment = moments.at(time);
        return moment != null && moment.given() != null;
    }

    /** Whether the key exists at a time. */
    public boolean existsAt(long time) {
        Moment moment = moments.floor(time, PageEntry.ANY);
        return moment != null && moment.row() != null && moment.until() > time;
    }

    /** Whether any change has met another at its instant since this timeline was opened. If not, none of them is outranked. */
    public boolean hasTie() {
        return hasTie;
    }

    public Doubts doubts() {
        return doubts;
    }

    /** Applies a change, and returns whether that edited the history. */
    public boolean apply(long time, Change change, Consumer<Edit> edits) {
        placement.startChange();
        if (change.kind() == Change.Kind.VERSION_START) {
            unstretch(edits);
        }
        boolean edited = applyAlone(time, change, edits);
        for (Truncates.Delete absence : absences.voidedBy(time, change)) {
            edited |= remove(absence.time(), other -> Absences.isSame(absence.change(), other), edits);
        }
        for (long extract : unsettledBy(time, change)) {
            materializeExtract(extract);
            materializeExtract(extracts.next(extract + 1));
            edited |= remove(extract, other -> other.kind() == Change.Kind.EXTRACT, edits);
        }
        if (!rules.truncates().isEmpty()) {
            due.addAll(rules.truncates().around(time, change, rules.restores()));
        }
        return applyDue(edits) || edited;
    }

    /** A new entry as it is to be journaled, without erased and expired values; or null if it has expired altogether. */
    public @Nullable ChangeEntry admit(ChangeEntry given, ControlEntries control) {
        ChangeEntry entry = withoutErasedValues(given, control.ranked(given));
        if (entry.time() > rules.cutOff()) {
            return entry;
        }
        ChangeEntry counted = control.counted(entry, key);
        return counted == null ? null : withoutExpiredValues(counted, control.ranked(counted));
    }

    /**
     * An entry without the values that an erasure of columns takes from it. A decoder has done that by
     * the entry's own values, and this does it for a partial update, by the values before it.
     *
     * @param ranked the entry with the origin by which it ranks
     */
    private ChangeEntry withoutErasedValues(ChangeEntry entry, ChangeEntry ranked) {
        byte[] resolved = rules.erasures().dependsOnEarlier(entry.row()) ? resolve(ranked) : null;
        return resolved == null ? entry : entry.withRow(rules.erasures().apply(entry.row(), resolved));
    }

    /**
     * A change from up to the cut-off, or null if it has expired. It stays whole if it ranks above the key's {@link Baseline}. Otherwise
     * it keeps only the columns that the baseline draws on, or only its place in the log where that may move another change.
     */
    private @Nullable ChangeEntry withoutExpiredValues(ChangeEntry entry, ChangeEntry ranked) {
        long time = entry.time();
        Change change = Change.of(ranked);
        long countsAt = placement.timeOf(time, change);
        materializeExtract(extracts.last(rules.cutOff()));
        materializeExtract(extracts.next(countsAt));
        List<Placement.Overtaken> displaced = displacedBy(time, change);
        Baseline above = Baseline.above(
                rules,
                moments,
                countsAt,
                change.at(countsAt),
                other -> displaced.stream().anyMatch(each -> each.change().equals(other)));
        if (above.draws().isEmpty()) {
            return entry;
        }
        BitSet columns = change.row() == null ? new BitSet() : above.wanted(change.row());
        boolean needed = !columns.isEmpty()
                || (change.row() == null && !above.isClosed())
                || above.awaitsVerdict()
                || displaced.stream().anyMatch(each -> each.time() >= above.searchedFrom())
                || above.needsPosition(countsAt, change)
                || (change.row() != null
                        && rules.firstFrom() != Version.OPEN
                        && !moments.lacksFirstVersion
                        && firstStart() > rules.cutOff());
        if (!needed) {
            return null;
        }
        // An erasure of columns tests a change's other values, and without them would test those of an earlier change.
        return change.row() == null || !rules.erasures().isEmpty()
                ? entry
                : entry.withRow(rules.values().only(entry.row(), columns, entry.row()));
    }

    /** The key's baseline at the table's cut-off. */
    public Baseline baseline() {
        materializeExtract(extracts.last(rules.cutOff()));
        return Baseline.of(rules, moments);
    }

    /** See {@link Trimmer#expire}. An extract that repeats the one before may be the baseline, so it gets a moment first. */
    public boolean expire() {
        Moment last = moments.keptFloor(rules.cutOff(), PageEntry.ANY);
        if (last != null && last.find(Change.Kind.ASSUMED) == null) {
            long extract = extracts.last(rules.cutOff());
            materializeExtract(extract > last.time() ? extract : Version.OPEN);
        }
        return trimmer.expire(rules.cutOff());
    }

    /** The changes that a new one would move back, and the absences and extracts that it would void. */
    private List<Placement.Overtaken> displacedBy(long time, Change change) {
        List<Placement.Overtaken> displaced = new ArrayList<>(0);
        if (!change.isRead() && change.sequence().length > 0 && isLate(time)) {
            displaced.addAll(placement.overtakenBy(time, change));
        }
        BiConsumer<Long, Predicate<Change>> voided = (at, test) -> requireNonNull(moments.at(at)).changes().stream()
                .filter(test)
                .forEach(other -> displaced.add(new Placement.Overtaken(at, other)));
        for (Truncates.Delete absence : absences.voidedBy(time, change)) {
            voided.accept(absence.time(), other -> Absences.isSame(absence.change(), other));
        }
        for (long extract : unsettledBy(time, change)) {
            materializeExtract(extract);
            voided.accept(extract, other -> other.kind() == Change.Kind.EXTRACT);
        }
        return displaced;
    }

    /** The times of the reads of a live database that say nothing of a key with this change. */
    private List<Long> unsettledBy(long time, Change change) {
        return change.kind() == Change.Kind.PLAIN && !change.isOfExtract()
                ? rules.extracts().unsettledAt(time)
                : List.of();
    }

    /** The values that hold just after a change, whether it has been applied or not. The entry has the origin by which it ranks. */
    public byte @Nullable [] resolve(ChangeEntry ranked) {
        long time = placement.timeOf(ranked.time(), Change.of(ranked));
        Change change = Change.of(ranked).at(time);
        Moment moment = moments.at(time);
        Stream<Change> lower = moment == null
                ? Stream.empty()
                : moment.changes().stream().filter(other -> Change.RANK.compare(other, change) < 0);
        return rules.resolve(time, Stream.concat(lower, Stream.of(change)).toList(), moments.before(time))
                .row();
    }

    /** How the key counts in the survey of a snapshot. */
    public SnapshotSurvey.Counts survey(SourceSnapshot snapshot) {
        return absences.survey(Change.of(snapshot.absence().ofAnyKey()));
    }

    /** Applies what an extract says at its instant, or with null that it says nothing there. */
    public void applyExtract(long time, @Nullable Change extracted, Consumer<Edit> edits) {
        set(time, extracted == null ? List.of() : List.of(extracted), edits);
    }

    /** See {@link Moments#firstStart}. */
    public long firstStart() {
        return moments.firstStart();
    }

    /** Lets the truncates end what the extracts say. It comes after all extracts, and before any other change. */
    public void endExtracts(Consumer<Edit> edits) {
        applyDue(edits);
    }

    /**
     * Applies a truncate that the rules did not have when this timeline was last changed, or one that they now read otherwise,
     * since the table has got a second source. Returns whether the timeline must be saved.
     */
    public boolean truncate(Truncate truncate, Consumer<Edit> edits) {
        if (truncate.isAbsence()) {
            return reconsider(truncate.time(), edits);
        }
        Truncates.Delete delete = rules.truncates().deleteOf(truncate);
        doubts.noteTruncate(delete);
        Moment held = holding(delete);
        if (held != null) {
            Moment redone = rules.resolve(held.time(), held.changes(), moments.before(held.time()));
            if (redone.saysTheSameAs(held)) {
                return false;
            }
            set(held.time(), held.changes(), edits);
        } else if (mayMatter(delete)) {
            // A truncate of another source ends nothing here, and may still move this one.
            due.addAll(rules.truncates().around(delete.time(), delete.change(), rules.restores()));
        } else {
            return false;
        }
        applyDue(edits);
        return true;
    }

    /** Works out again what the absences at a time do. Returns whether the timeline must be saved. */
    private boolean reconsider(long time, Consumer<Edit> edits) {
        Moment before = moments.before(time);
        Moment at = moments.at(time);
        if (at != null) {
            set(time, at.changes(), edits);
        }
        if (before != null) {
            absences.check(before.time());
        }
        applyDue(edits);
        return moments.at(time) != null;
    }

    /** Whether the key has a change near or after a truncate, or else a row before it that it ends. */
    private boolean mayMatter(Truncates.Delete delete) {
        long reach = rules.truncates().reachOf(delete.time());
        Moment moment = moments.last();
        for (; moment != null && moment.time() >= reach; moment = moments.before(moment.time())) {
            if (moment.changes().stream()
                    .anyMatch(change -> change.row() != null || change.kind() != Change.Kind.EXTRACT)) {
                return true;
            }
        }
        return moment != null && moment.row() != null && rules.truncates().ends(delete.change(), moment.source());
    }

    /** Applying a truncate materializes the next extract. If that extract has the key, a further truncate becomes due. */
    private boolean applyDue(Consumer<Edit> edits) {
        boolean edited = false;
        for (Truncates.Delete delete = nextDue(); delete != null; delete = nextDue()) {
            if (holding(delete) == null) {
                edited |= applyAlone(delete.time(), delete.change(), edits);
            }
        }
        return edited;
    }

    private Truncates.@Nullable Delete nextDue() {
        return due.isEmpty() ? absences.nextDue() : due.remove();
    }

    /** Takes changes out of the moment at a time, and returns whether that edited the history. */
    private boolean remove(long time, Predicate<Change> unwanted, Consumer<Edit> edits) {
        List<Change> rest = new ArrayList<>(requireNonNull(moments.at(time)).changes());
        return rest.removeIf(unwanted) && set(time, rest, edits);
    }

    /** The moment that has a truncate, if the timeline has it. */
    private @Nullable Moment holding(Truncates.Delete delete) {
        Moment moment = moments.at(placement.timeOf(delete.time(), delete.change()));
        Predicate<Change> isTheTruncate = other -> Change.RANK.compare(other, delete.change()) == 0;
        return moment != null && moment.changes().stream().anyMatch(isTheTruncate) ? moment : null;
    }

    private boolean applyAlone(long time, Change change, Consumer<Edit> edits) {
        boolean edited = place(placement.timeOf(time, change), change, edits);
        if (!change.isRead() && change.sequence().length > 0 && isLate(time)) {
            for (Placement.Overtaken overtaken : placement.overtakenBy(time, change)) {
                List<Change> rest = new ArrayList<>(
                        requireNonNull(moments.at(overtaken.time())).changes());
                rest.remove(overtaken.change());
                edited |= set(overtaken.time(), rest, edits);
                edited |= place(time, overtaken.change(), edits);
            }
        }
        return edited;
    }

    /** The change that counts at an instant, if any does. */
    public @Nullable Change winnerAt(long time) {
        Moment moment = moments.at(time);
        return moment == null ? null : moment.winner();
    }

    /** The instant at which a change with the given time counts. A database's log may make that an earlier one. */
    public long countsAt(long time, Change change) {
        return placement.timeOf(time, change);
    }

    /** What a change that has been applied does, given the instant at which it counts. */
    public Effect effectOf(long time, Change change) {
        Moment moment = moments.at(time);
        Change winner = winnerAt(time);
        if (change.kind() == Change.Kind.VERSION_START) {
            return Effect.EXPIRED;
        } else if (change.kind() == Change.Kind.GAP || (moment != null && isVoid(change, moment))) {
            return Effect.NONE;
        } else if (moment == null || winner == null) {
            return change.row() == null ? Effect.NONE : Effect.DUPLICATE; // An extract that repeats the one before.
        }
        byte[] winning = winner.row();
        Moment before = moments.before(time);
        int rank = Change.RANK.compare(winner, change.at(time));
        if (rank < 0) {
            return Effect.NONE;
        } else if (rank > 0) {
            boolean repeats = Arrays.equals(winning, change.row()) && winner.until() == change.until();
            boolean combines = change.row() != null && winning != null && !Cells.isWhole(winning);
            return repeats ? Effect.DUPLICATE : combines ? Effect.COMBINED : Effect.OUTRANKED;
        } else if (moment.row() == null) {
            return before != null && before.row() != null && before.until() >= time ? Effect.CLOSES : Effect.NONE;
        }
        return moment.boundary()
                ? Effect.OPENS
                : requireNonNull(before).until() != moment.until() ? Effect.MOVES_THE_END : Effect.DUPLICATE;
    }

    /** Whether an extract or an absence says nothing of this key, though the key has a moment at its instant. */
    private static boolean isVoid(Change change, Moment moment) {
        return (change.kind() == Change.Kind.EXTRACT && moment.extractChange() == null)
                || (change.kind() == Change.Kind.ABSENCE
                        && moment.changes().stream().noneMatch(other -> Absences.isSame(change, other)));
    }

    /** Whether the last change and another contradict their log by over an hour, so that their times were left to decide. */
    public boolean logRanBackTooFar() {
        return placement.logRanBackTooFar();
    }

    /** Writes the changed pages and returns the head. The timeline stays usable. */
    public byte[] save() {
        return moments.save();
    }

    private boolean place(long time, Change change, Consumer<Edit> edits) {
        if (isLate(time)) {
            trimmer.noteLate(time);
        }
        long extract = extracts.next(time);
        materializeExtract(extract);
        Change extracted = extract == time ? requireNonNull(moments.at(time)).extractChange() : null;
        if (extracted != null && (extracted.kind() != Change.Kind.EXTRACT || change.kind() == Change.Kind.OVERRIDE)) {
            // The change outranks what this extract says, so the next one matters.
            materializeExtract(extracts.next(time + 1));
        }
        Moment existing = moments.at(time);
        hasTie |= existing != null;
        Change ranked = change.at(time);
        return set(time, existing == null ? List.of(ranked) : rules.merge(existing.changes(), ranked), edits);
    }

    /** Gives the extract at a time a moment of its own. An extract that has none repeats the last moment before it, which is also an extract's. */
    private void materializeExtract(long time) {
        if (time != Version.OPEN) {
            Moment floor = moments.floor(time, PageEntry.ANY);
            if (floor != null && floor.find(Change.Kind.ASSUMED) != null) {
                throw new MissException();
            } else if (floor == null || floor.time() < time) {
                Change extracted = floor == null ? Change.extracted(null) : floor.extractChange();
                if (extracted != null && extracted.row() == null) {
                    extracted = extracts.at(time).details().ownTime() ? Change.ofOwnTime(null) : Change.extracted(null);
                }
                moments.put(rules.resolve(time, extracted == null ? List.of() : List.of(extracted), floor));
                absences.check(time);
            }
        }
    }

    /** Sets the changes at an instant, lets them flow into later moments, and reports the versions that differ. */
    private boolean set(long time, List<Change> changes, Consumer<Edit> edits) {
        Moment before = moments.before(time);
        Moment moment = rules.resolve(time, changes, before);
        if (before != null && isUnseenAfterLast(before, moment)) {
            put(moment);
            return false;
        }
        List<Moment> updated = new ArrayList<>(2);
        updated.add(moment);
        Moment next = moments.after(time);
        for (; next != null; next = moments.after(next.time())) {
            Moment redone = rules.resolve(next.time(), next.changes(), moment);
            if (redone.saysTheSameAs(next)) {
                break;
            }
            updated.add(redone);
            moment = redone;
        }
        long from = before == null ? time : before.time();
        List<Version> old = versions(from, moment.time());
        long oldFirst = rules.firstFrom() == Version.OPEN ? Version.OPEN : firstStart();
        updated.forEach(this::put);
        List<Version> now = versions(from, moment.time());
        if (rules.firstFrom() != Version.OPEN) {
            stretchFirst(old, oldFirst, now, moment.time());
        }
        return report(old, now, edits);
    }

    private void put(Moment moment) {
        moments.put(moment);
        absences.check(moment.time());
        if (moment.row() != null && !rules.truncates().isEmpty()) {
            due.addAll(rules.truncates().after(moment));
            doubts.noteRow(moment);
        }
    }

    /** A version that has become the earliest, or has ceased to be, may lie beyond the last moment that has changed. */
    private void stretchFirst(List<Version> old, long oldFirst, List<Version> now, long lastChanged) {
        long first = firstStart();
        long later = Math.max(oldFirst, first);
        if (oldFirst != first && later != Version.OPEN && later > lastChanged) {
            old.addAll(versions(later, later));
            now.addAll(versions(later, later));
        }
        old.replaceAll(version -> stretched(version, oldFirst));
        now.replaceAll(version -> stretched(version, first));
    }

    /** The key's earliest version has expired, so the earliest that is left starts where its changes say. */
    private void unstretch(Consumer<Edit> edits) {
        long first = rules.firstFrom() == Version.OPEN ? Version.OPEN : firstStart();
        moments.lacksFirstVersion = true;
        if (first != Version.OPEN) {
            List<Version> now = versions(first, first);
            report(now.stream().map(version -> stretched(version, first)).toList(), now, edits);
        }
    }

    private Version stretched(Version version, long first) {
        return version.start() == first
                ? new Version(key, Math.min(first, rules.firstFrom()), version.end(), version.row())
                : version;
    }

    /** The common case of a duplicate in order, for which the versions need not be compared. */
    private boolean isUnseenAfterLast(Moment before, Moment moment) {
        return !moment.boundary()
                && moment.until() == before.until()
                && !isLate(before.time())
                && (rules.keep() == Rules.Keep.FIRST
                        || (Arrays.equals(before.row(), moment.row())
                                && Arrays.equals(before.given(), moment.given())));
    }

    /** The versions that have a moment in a range of times, ends included. */
    private List<Version> versions(long from, long to) {
        List<Version> versions = new ArrayList<>(2);
        Moment first = moments.floor(from, PageEntry.BOUNDARY);
        if (first == null) {
            first = moments.ceiling(from, PageEntry.BOUNDARY);
        }
        while (first != null && first.time() <= to) {
            Moment next = moments.ceiling(first.time() + 1, PageEntry.BOUNDARY);
            long end = next == null ? Version.OPEN : next.time();
            Moment last = requireNonNull(moments.before(end));
            while (last.winner() == null && !last.boundary()) {
                last = requireNonNull(moments.before(last.time()));
            }
            Version version = rules.version(key, first, last, end);
            if (version != null) {
                versions.add(version);
            }
            first = next;
        }
        return versions;
    }

    private static boolean report(List<Version> old, List<Version> now, Consumer<Edit> edits) {
        boolean edited = false;
        int i = 0;
        int j = 0;
        while (i < old.size() || j < now.size()) {
            long start = Math.min(startAt(old, i), startAt(now, j));
            Version before = startAt(old, i) == start ? old.get(i++) : null;
            Version after = startAt(now, j) == start ? now.get(j++) : null;
            if (!Objects.equals(before, after)) {
                edits.accept(new Edit(before, after));
                edited = true;
            }
        }
        return edited;
    }

    private static long startAt(List<Version> versions, int index) {
        return index < versions.size() ? versions.get(index).start() : Version.OPEN;
    }
}
