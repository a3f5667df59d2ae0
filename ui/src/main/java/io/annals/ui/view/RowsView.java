package io.annals.ui.view;

import static java.util.Objects.requireNonNullElse;

import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Validity;
import io.annals.job.query.ColumnValues;
import io.annals.job.query.VersionQuery;
import io.annals.ui.page.Address;
import io.annals.ui.page.Cell;
import io.annals.ui.page.Columns;
import io.annals.ui.page.Field;
import io.annals.ui.page.Grid;
import io.annals.ui.page.Pager;
import io.annals.ui.page.Question;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** What did a table hold on that day? Its rows at a time, narrowed by key and by values. */
public final class RowsView extends View {
    private static final String AS_OF = "as-of";

    /** A column, and the value that it must have. */
    public record Filter(Field column, Field value) {}

    /** Null for a table that keeps no past. */
    public final @Nullable Field asOf;

    public final Field knownAt;
    public final KeyFields key;

    /** The last is empty, for one more. */
    public final List<Filter> filters = new ArrayList<>();

    private final TableSchema schema;
    private final long validAt;
    private final Question rows;

    RowsView(Visit visit) {
        super(visit);
        asOf = visit.table().definition().validity() == null
                ? null
                : visit.field(
                        AS_OF,
                        "As of",
                        requireNonNullElse(visit.address.get(AS_OF), "now"),
                        "A time in " + visit.zone() + ". Empty for all versions");
        validAt = asOf == null ? Micros.NONE : visit.validAt(asOf);
        schema = visit.tables().tableSchema();
        key = new KeyFields(visit, false);
        knownAt = visit.knownAtField("As known at");
        List<String> where = readFilters();
        rows = askVersions(
                "rows",
                "These rows, of all pages",
                visit.command("show")
                        .options("--key", key.pairs())
                        .option("--as-of", asOf == null ? null : asOf.given())
                        .option("--known-at", knownAt.given())
                        .options("--where", where),
                new VersionQuery(visit.tables(), key.filter(), visit.knownAt(knownAt)).where(values(where)),
                validAt);
    }

    @Override
    void load() {
        if (validAt == Micros.NONE) {
            visit.describePast();
        }
        Columns columns = new Columns(schema);
        grid = Grid.read(
                rows,
                Pager.of(asOf == null ? visit.address : asOf.pin(visit.address, validAt)),
                (names, values) -> cells(columns, names, values));
    }

    /** The key comes first, and leads to this version of it. */
    private Map<String, Cell> cells(Columns columns, List<String> names, List<? extends @Nullable Object> values) {
        Function<String, @Nullable Object> valueOf = name -> values.get(names.indexOf(name));
        Validity validity = schema.validity();
        Address link = KeyFields.link(visit, schema, valueOf)
                .with(KeyView.AT, validity == null ? null : Display.text(valueOf.apply(validity.from())))
                .with(Visit.KNOWN_AT, knownAt.given());
        Map<String, Cell> cells = new LinkedHashMap<>();
        schema.keyNames()
                .forEach(name ->
                        cells.put(name, columns.cell(name, valueOf.apply(name)).linkedTo(link)));
        for (int i = 0; i < names.size(); i++) {
            cells.putIfAbsent(names.get(i), columns.cell(names.get(i), values.get(i)));
        }
        if (validity != null
                && Objects.equals(
                        valueOf.apply(validity.to()),
                        Display.time(schema.tracking().openEnd()))) {
            cells.put(validity.to(), Cell.NO_END);
        }
        return cells;
    }

    /** The time of the rows, or null if all versions are shown. */
    public @Nullable Cell time() {
        return asOf == null || validAt == Micros.NONE ? null : asOf.time(validAt);
    }

    public List<String> filterable() {
        return schema.columns().stream()
                .filter(column -> column.type().isPrimitiveType())
                .map(NestedField::name)
                .toList();
    }

    /** Returns the good ones, as --where takes them. */
    private List<String> readFilters() {
        List<String> columns = visit.address.all("column");
        List<String> values = visit.address.all("value");
        List<String> pairs = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            String value = i < values.size() ? values.get(i) : "";
            String column = columns.get(i);
            if (!column.isEmpty()) {
                pairs.add(column + "=" + value);
                if (addFilter(column, value).value.check(() -> values(pairs)) == null) {
                    pairs.remove(pairs.size() - 1);
                }
            } else if (!value.isEmpty()) {
                addFilter(column, value)
                        .column
                        .refuse("Pick the column that should have this value, or empty the value.");
            }
        }
        addFilter("", "");
        return pairs;
    }

    private Filter addFilter(String column, String value) {
        Filter filter = new Filter(
                visit.field("column", filters.isEmpty() ? "Filter" : "and", column, "A column"),
                visit.field("value", "equals", value, "Its exact value"));
        filters.add(filter);
        return filter;
    }

    private ColumnValues values(List<String> pairs) {
        return new ColumnValues("The filter", visit.table(), schema, pairs, false);
    }
}
