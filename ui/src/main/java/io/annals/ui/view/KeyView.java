package io.annals.ui.view;

import static java.util.Objects.requireNonNullElse;

import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import io.annals.core.timeline.Version;
import io.annals.job.query.KnownAt;
import io.annals.job.query.VersionQuery;
import io.annals.store.journal.JournalScan;
import io.annals.ui.page.Address;
import io.annals.ui.page.Field;
import io.annals.ui.page.Pager;
import io.annals.ui.page.ShellCommand;
import io.annals.ui.page.TimeAxis;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.mutable.MutableBoolean;
import org.jspecify.annotations.Nullable;

/** What happened to this key? Its versions on a time axis and in a list, beside those that were known at an earlier time or tag. */
public final class KeyView extends View {
    static final String AT = "at";

    public final KeyFields key;
    public final Field knownAt;

    /** Null for a table that keeps no past. */
    public final @Nullable Field at;

    public final List<Lane> lanes = new ArrayList<>();
    private final long wanted;
    private final VersionQuery today;
    private final @Nullable VersionQuery earlier;

    /** The starts of both lanes' versions, in order. A page has the versions of so many of them, counted from the newest. */
    private long[] starts = {};

    private Pager pager;
    private @Nullable TimeAxis axis;

    KeyView(Visit visit) {
        super(visit);
        at = visit.table().definition().validity() == null
                ? null
                : visit.field(AT, "Find the version of", "A time in " + visit.zone());
        String time = at == null ? null : at.given();
        wanted = at == null || time == null
                ? Micros.NONE
                : requireNonNullElse(at.check(() -> visit.table().time("This field", time)), Micros.NONE);
        key = new KeyFields(visit, true);
        knownAt = visit.knownAtField("Compare with what was known at");
        KnownAt known = visit.knownAt(knownAt);
        today = new VersionQuery(visit.tables(), key.filter(), null);
        earlier = known == null ? null : new VersionQuery(visit.tables(), key.filter(), known);
        pager = Pager.of(visit.address.without(AT));
        ShellCommand show = visit.command("show").options("--key", key.pairs());
        if (key.isWhole()) {
            askVersions("versions", "Its versions", show, today, Micros.NONE);
        }
        if (key.isWhole() && earlier != null) {
            askVersions(
                    "known",
                    "Its versions as known then",
                    show.option("--known-at", knownAt.given()),
                    earlier,
                    Micros.NONE);
        }
    }

    @Override
    void load() {
        if (!key.isWhole()) {
            return;
        }
        visit.describePast();
        KeyVersions now = new KeyVersions(today);
        KeyVersions then = earlier == null ? null : new KeyVersions(earlier);
        Address records = key.link().at(Section.RECORDS.path);
        lanes.add(new Lane("today", then == null ? "Versions" : "As known today", now, then, records));
        if (then != null) {
            lanes.add(new Lane(
                    "then",
                    "As known at " + knownAt.given(),
                    then,
                    now,
                    records.with(Visit.KNOWN_AT, knownAt.given())));
        }
        List<KeyVersions.Period> periods = Stream.concat(Stream.of(now), Stream.ofNullable(then))
                .flatMap(lane -> lane.periods().stream())
                .toList();
        starts = periods.stream()
                .mapToLong(KeyVersions.Period::start)
                .sorted()
                .distinct()
                .toArray();
        if (at != null && starts.length > 0) {
            long[] bounds = periods.stream()
                    .flatMapToLong(period -> LongStream.of(period.start(), period.end()))
                    .filter(time -> time != Version.OPEN)
                    .sorted()
                    .distinct()
                    .toArray();
            // A first version that starts in 1900 by 'first-version-from' would leave no room for the others.
            boolean backdated = bounds.length > 2
                    && Objects.equals(today.tableSchema().tracking().firstFrom(), bounds[0]);
            long last = bounds[bounds.length - 1];
            axis = new TimeAxis(backdated ? Math.max(bounds[0], bounds[1] - (last - bounds[1]) / 5) : bounds[0], last);
        }
        if (wanted != Micros.NONE
                && starts.length > 0
                && periods.stream().noneMatch(period -> period.start() <= wanted && wanted < period.end())) {
            visit.say("This key had no version at " + Display.time(wanted) + ".");
        }
        pager = new Pager(pager.address(), wanted != Micros.NONE ? pageOf(wanted) : Math.min(pager.number(), pages()));
    }

    /** Null if there is nothing to draw. */
    public @Nullable TimeAxis axis() {
        return axis;
    }

    public Pager pager() {
        return pager;
    }

    public int pages() {
        return Math.max(1, (starts.length + Pager.ROWS - 1) / Pager.ROWS);
    }

    public List<Lane.Line> lines(Lane lane) {
        int end = (int) (starts.length - pager.skipped());
        return end == 0 ? List.of() : lane.lines(starts[Math.max(0, end - Pager.ROWS)], starts[end - 1]);
    }

    /** Says what may be behind a key that has no version. */
    public String whyNone(Lane lane) {
        if (lanes.indexOf(lane) > 0) {
            return "No version of this key had been recorded by then.";
        }
        JournalScan journal = visit.tables().scanJournal();
        MutableBoolean hasRecords = new MutableBoolean();
        journal.forKeys(key.filter().selection()).readAll((same, entry) -> hasRecords.setTrue());
        return hasRecords.isTrue()
                ? "This key has no version, but it has records. They may have been rejected, retracted or deleted: see All records."
                : "This key has no version and no record." + key.advice()
                        + (journal.hasErasureAfter(0)
                                ? " The Log has erasures, and an erased key leaves no trace."
                                : "");
    }

    /** Where the time that was asked for lies on the axis, if it does. */
    public @Nullable String marker() {
        return axis == null || wanted < axis.first() || wanted > axis.last()
                ? null
                : TimeAxis.percent(axis.place(wanted));
    }

    /** Whether a line has the version that was asked for by its time. */
    public boolean isWanted(Lane.VersionLine line) {
        return wanted != Micros.NONE && line.version().isValidAt(wanted);
    }

    /** The address of the line that a segment of an axis starts with. */
    public String link(Lane lane, TimeAxis.Segment segment) {
        int page = pageOf(segment.span().start());
        return (page == pager.number() ? "" : pager.page(page).href()) + "#" + lane.name + "-"
                + segment.span().label();
    }

    /** The page with the last version that starts by a time. */
    private int pageOf(long time) {
        int found = Arrays.binarySearch(starts, time);
        int place = Math.max(0, found < 0 ? -found - 2 : found);
        return Math.max(0, starts.length - 1 - place) / Pager.ROWS + 1;
    }
}
