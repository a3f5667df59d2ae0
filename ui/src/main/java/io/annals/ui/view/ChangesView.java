package io.annals.ui.view;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.core.Clock;
import io.annals.core.journal.Tag;
import io.annals.core.problem.UsageException;
import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import io.annals.core.row.Scope;
import io.annals.core.row.TableSchema;
import io.annals.job.cli.common.VersionOptions;
import io.annals.job.query.CalendarUnit;
import io.annals.job.query.Diff;
import io.annals.job.query.DiffFilter;
import io.annals.job.query.DiffQuery;
import io.annals.job.query.DiffSummary;
import io.annals.job.query.RestatementQuery;
import io.annals.job.query.VersionQuery;
import io.annals.job.text.SafeText;
import io.annals.ui.page.Address;
import io.annals.ui.page.Cell;
import io.annals.ui.page.Columns;
import io.annals.ui.page.Field;
import io.annals.ui.page.Grid;
import io.annals.ui.page.Pager;
import io.annals.ui.page.ShellCommand;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What changed between two times, or has been restated since a tag? Charts, and the keys behind each of their bars. */
public final class ChangesView extends View {
    private static final String ONLY = "only";

    /** How far the view looks back from the latest change, until it is given times. */
    private static final int DEFAULT_DAYS = 30;

    public final Field from;
    public final Field to;
    public final Field since;
    private final TableSchema schema;
    private @Nullable Diff diff;
    private @Nullable DiffSummary summary;

    ChangesView(Visit visit) {
        super(visit);
        if (visit.table().definition().validity() == null) {
            throw new UsageException(
                    visit.table().name()
                            + " has 'scd: 1', so it keeps no past to compare. Under Rows, 'As known at' shows what it held earlier.");
        }
        schema = visit.tables().tableSchema();
        String hint = "A time in " + visit.zone();
        since = visit.field("since", "Restated since the tag", "Versions that differ from the tag's");
        String tag = since.given();
        from = visit.field(
                "from",
                "From",
                tag != null ? "" : Objects.requireNonNullElseGet(visit.address.get("from"), () -> defaultFrom(visit)),
                hint);
        to = visit.field(
                "to", "To", tag != null ? "" : requireNonNullElse(visit.address.get("to"), "now"), hint + ", or now");
        if (tag == null && visit.address.get(since.name) != null) {
            since.refuse("Pick a tag.");
        }
        diff = tag == null ? between() : since.check(() -> restated(tag));
        Diff asked = diff;
        if (asked != null) {
            ShellCommand command = tag == null
                    ? visit.command("diff").add(from.value.strip(), to.value.strip())
                    : visit.command("diff").option("--since", tag);
            DiffFilter filter = new DiffFilter("'only' in the address", asked, only());
            ask("changes", "This list, of all pages", command.option("--only", only()), out -> asked.list(filter, out));
            ask(
                    "summary",
                    "The charts' figures",
                    command.add("--summary"),
                    out -> asked.summary().print(out));
        }
    }

    /** The charts take a pass over the whole table, so only the first page of the whole list has them. */
    @Override
    void load() {
        Pager pager = Pager.of(address());
        if (only() == null && pager.number() == 1) {
            summary = requireNonNull(diff).summary();
        }
        Columns columns = new Columns(schema);
        grid = Grid.read(question("changes"), pager, (names, values) -> cells(columns, names, values));
    }

    /** The bar whose keys are listed, or null for all. */
    public @Nullable String only() {
        return visit.address.get(ONLY);
    }

    /** Says what the chosen bar counts. */
    public String describeBar() {
        String[] bar = SafeText.line(requireNonNull(only())).split("=", 2);
        return switch (bar[0]) {
            case DiffSummary.CHANGE -> "whose change is \"" + bar[1] + "\"";
            case DiffSummary.COLUMN -> "in which " + bar[1] + " differs";
            case DiffSummary.VERSIONS -> "in which " + bar[1] + " has changed at any time in between";
            default ->
                (diff instanceof DiffQuery ? "with a change in the " : "that start in the ") + bar[0] + " " + bar[1]
                        + " (UTC)";
        };
    }

    /** This comparison's address. It names both times, so that a bar leads to the keys that it has counted. */
    private Address address() {
        return diff instanceof DiffQuery between
                ? to.pin(from.pin(visit.address, between.from()), between.to())
                : visit.address;
    }

    /** The address of the keys behind a bar, or of the charts for null. */
    public Address link(@Nullable String bar) {
        return Pager.of(address()).page(1).with(ONLY, bar);
    }

    public @Nullable Diff diff() {
        return diff;
    }

    public List<DiffSummary.Section> charts() {
        return summary == null || (summary.sections().size() == 1 && summary.total() == 0)
                ? List.of()
                : summary.sections();
    }

    public static boolean isOverTime(DiffSummary.Section chart) {
        return !List.of(DiffSummary.CHANGE, DiffSummary.COLUMN, DiffSummary.VERSIONS)
                .contains(chart.name());
    }

    /** A bar's length, in percent of the longest. One that counts anything can be seen. */
    public static double share(DiffSummary.Section chart, long count) {
        return count == 0
                ? 0
                : Math.max(1.5, 100.0 * count / Collections.max(chart.counts().values()));
    }

    private @Nullable Diff between() {
        Long earlier = from.check(() -> visit.table().time(from.label, from.value.strip()));
        Long later = to.check(() -> visit.table().time(to.label, to.value.strip()));
        if (earlier == null || later == null) {
            return null;
        } else if (earlier > later) {
            from.refuse("From is after To. Give the earlier time first.");
        }
        return new DiffQuery(
                new VersionQuery(visit.tables(), visit.allKeys(), null), visit.answerable(from, earlier), later);
    }

    private Diff restated(String name) {
        Tag tag = VersionOptions.tag(visit.tables(), name, "", visit::say);
        VersionOptions.checkTime(visit.tables(), "The tag's time", tag.details().through());
        return new RestatementQuery(visit.tables(), tag, tag.details().through(), Scope.WHOLE);
    }

    private static String defaultFrom(Visit visit) {
        long latest = visit.tables().scanHistory().latestStartUpTo(Clock.SYSTEM.micros());
        long start = CalendarUnit.DAY.plus(CalendarUnit.DAY.start(latest), -DEFAULT_DAYS);
        return requireNonNull(Display.time(
                Math.max(Math.max(Micros.EARLIEST, start), visit.control().cutOff())));
    }

    private static Cell end(@Nullable Object time) {
        return time == null ? Cell.NO_END : Cell.of(time, Cell.Kind.INSTANT);
    }

    /** A row starts with its key and its change. The rest is one value of a key between two times, or a restated version. */
    private Map<String, Cell> cells(Columns columns, List<String> names, List<? extends @Nullable Object> values) {
        int change = schema.keyNames().size();
        Function<Integer, @Nullable Object> after = places -> values.get(change + places);
        Address key = KeyFields.link(visit, schema, name -> values.get(names.indexOf(name)));
        Address link = diff instanceof DiffQuery between
                ? key.with(KeyView.AT, Display.time(between.to()))
                : key.with(Visit.KNOWN_AT, since.given()).with(KeyView.AT, Display.text(after.apply(1)));
        List<Cell> cells = new ArrayList<>();
        IntStream.range(0, change)
                .forEach(at ->
                        cells.add(columns.cell(names.get(at), values.get(at)).linkedTo(link)));
        cells.add(Cell.own(after.apply(0), Cell.Kind.TEXT));
        if (diff instanceof DiffQuery) {
            String column = (String) after.apply(1);
            cells.add(Cell.own(column, Cell.Kind.TEXT));
            // A key that was added had no value before, which is not the same as null.
            cells.add(
                    column == null || Diff.ADDED.equals(after.apply(0))
                            ? Cell.BLANK
                            : columns.cell(column, after.apply(2)));
            cells.add(
                    column == null || Diff.REMOVED.equals(after.apply(0))
                            ? Cell.BLANK
                            : columns.cell(column, after.apply(3)));
        } else {
            cells.add(Cell.own(after.apply(1), Cell.Kind.INSTANT));
            cells.add(Diff.ADDED.equals(after.apply(0)) ? Cell.BLANK : end(after.apply(2)));
            cells.add(Diff.REMOVED.equals(after.apply(0)) ? Cell.BLANK : end(after.apply(3)));
            Stream.of(4, 5).forEach(at -> cells.add(columns.parts(after.apply(at))));
            cells.add(Cell.own(after.apply(6), Cell.Kind.PROSE));
        }
        return Grid.named(names, cells);
    }
}
