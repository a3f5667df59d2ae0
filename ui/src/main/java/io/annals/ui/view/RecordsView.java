package io.annals.ui.view;

import io.annals.core.journal.ChangeEntry;
import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import io.annals.job.query.KnownAt;
import io.annals.job.query.WhyQuery;
import io.annals.ui.page.Address;
import io.annals.ui.page.Cell;
import io.annals.ui.page.Columns;
import io.annals.ui.page.Field;
import io.annals.ui.page.Grid;
import io.annals.ui.page.Pager;
import io.annals.ui.page.Question;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.ObjIntConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Why does a key have that version? The journal's entries behind it, or behind all of the key's versions, with their corrections. */
public final class RecordsView extends View {
    /** The columns of the answer that come before the key's values, and after them. */
    private static final int LEADING = 4;

    private static final int TRAILING = 3;

    /** The kinds of entries in which null is no value of the source's. */
    private static final Set<String> WITHOUT_ROW = Stream.concat(
                    Stream.of(ChangeEntry.Kind.values())
                            .filter(kind -> kind.isGone() || kind.isGap())
                            .map(ChangeEntry.Kind::label),
                    Stream.of("reject", "snapshot-absence"))
            .collect(Collectors.toSet());

    public final KeyFields key;
    public final Field knownAt;

    /** Null for a table that keeps no past. */
    public final @Nullable Field asOf;

    private final Question records;

    RecordsView(Visit visit) {
        super(visit);
        asOf = visit.table().definition().validity() == null
                ? null
                : visit.field("as-of", "Of the version of", "A time in " + visit.zone() + ". Empty for all records");
        long validAt = asOf == null ? Micros.NONE : visit.validAt(asOf);
        key = new KeyFields(visit, true);
        if (!key.isWhole() && visit.isValid()) {
            key.fields.get(0).refuse("Give the key whose records you want.");
        }
        knownAt = visit.knownAtField("As known at");
        KnownAt known = visit.knownAt(knownAt);
        records = ask(
                "records",
                "These records",
                visit.command("show")
                        .options("--key", key.pairs())
                        .add("--why")
                        .option("--as-of", asOf == null ? null : asOf.given())
                        .option("--known-at", knownAt.given()),
                out -> new WhyQuery(
                                visit.tables(),
                                key.filter().whole(),
                                known,
                                visit.table().options()::storedPath)
                        .list(validAt, out));
    }

    /** The origin and the correction come before the values, of which there may be hundreds. */
    @Override
    void load() {
        visit.describePast();
        Columns columns = new Columns(visit.tables().tableSchema());
        Address log = Section.LOG.of(visit.table().name());
        grid = Grid.read(records, Pager.of(visit.address), (names, values) -> {
            int origin = names.size() - TRAILING;
            Map<String, Cell> cells = new LinkedHashMap<>();
            ObjIntConsumer<Cell.Kind> add = (kind, at) -> cells.put(names.get(at), Cell.own(values.get(at), kind));
            add.accept(Cell.Kind.INSTANT, 1);
            add.accept(Cell.Kind.TEXT, 2);
            add.accept(Cell.Kind.TEXT, 3);
            add.accept(Cell.Kind.TEXT, origin);
            Object correction = values.get(origin + 2);
            cells.put(
                    names.get(origin + 2),
                    Cell.own(correction, Cell.Kind.PROSE).linkedTo(correction == null ? null : log));
            boolean hasRow = !WITHOUT_ROW.contains(Display.text(values.get(2)));
            for (int at = LEADING; at < origin; at++) {
                cells.put(
                        names.get(at),
                        hasRow || values.get(at) != null ? columns.cell(names.get(at), values.get(at)) : Cell.BLANK);
            }
            add.accept(Cell.Kind.INSTANT, origin + 1);
            add.accept(Cell.Kind.INSTANT, 0);
            return cells;
        });
    }
}
