package io.annals.ui.page;

import io.annals.core.Words;
import io.annals.job.query.ResultWriter;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One page of an answer, as cells. It ends the query as soon as it has that page. */
public final class Grid implements ResultWriter {
    /** About as many columns as a screen has room for. */
    public static final int FEW_COLUMNS = 14;

    /** Makes the cells of a row, by the names of their columns and in the order in which they are shown. */
    public interface Layout {
        Map<String, Cell> cells(List<String> names, List<? extends @Nullable Object> values);
    }

    /** Thrown through a query that has given enough rows. */
    private static final class Full extends RuntimeException {}

    public final Pager pager;
    private final Layout layout;
    private final List<Map<String, Cell>> rows = new ArrayList<>();
    private List<String> names = List.of();
    private long seen;
    private boolean more;

    private Grid(Pager pager, Layout layout) {
        this.pager = pager;
        this.layout = layout;
    }

    public static Grid read(Question question, Pager pager, Layout layout) {
        Grid grid = new Grid(pager, layout);
        try {
            question.answer().accept(grid);
        } catch (Full e) {
            grid.more = true;
        }
        return grid;
    }

    /** A row as a {@link Layout} gives it. */
    public static Map<String, Cell> named(List<String> names, List<Cell> cells) {
        Map<String, Cell> row = new LinkedHashMap<>();
        IntStream.range(0, names.size()).forEach(at -> row.put(names.get(at), cells.get(at)));
        return row;
    }

    @Override
    public void columns(List<String> given) {
        names = given;
    }

    @Override
    public void row(List<? extends @Nullable Object> values) {
        if (rows.size() == Pager.ROWS) {
            throw new Full();
        } else if (seen++ >= pager.skipped()) {
            rows.add(layout.cells(names, values));
        }
    }

    public List<Map<String, Cell>> rows() {
        return rows;
    }

    /** The names of the columns that have numbers, and no text. */
    public Set<String> numberColumns() {
        Set<String> numbers = new HashSet<>();
        Set<String> texts = new HashSet<>();
        rows.forEach(row -> row.forEach((name, cell) -> {
            if (cell.kind() != Cell.Kind.NULL && cell.kind() != Cell.Kind.BLANK) {
                (cell.kind() == Cell.Kind.NUMBER ? numbers : texts).add(name);
            }
        }));
        numbers.removeAll(texts);
        return numbers;
    }

    public boolean hasMore() {
        return more;
    }

    /** Whether the whole answer has no row. */
    public boolean isEmpty() {
        return seen == 0;
    }

    /** Says which rows these are. */
    public String range() {
        if (rows.isEmpty()) {
            return "The answer has only " + Words.count(seen, "row") + ", so this page is empty.";
        }
        String which = pager.number() == 1 && !more
                ? Words.count(seen, "row")
                : "Rows " + Words.number(pager.skipped() + 1) + " to " + Words.number(seen)
                        + (more ? "" : " of " + Words.number(seen));
        return which + ", in " + Words.count(rows.get(0).size(), "column");
    }
}
