package io.annals.job.verify;

import io.annals.core.row.Cells;
import io.annals.core.row.JsonSpacing;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;
import org.apache.iceberg.types.Type;

/** Combines and compares the rows of the journal, which have a cell for each column. Not safe for two threads at once. */
final class VerifyRows {
    private final TableSchema tableSchema;
    private final int columns;
    private final BitSet tracked;
    private final BitSet dropped;
    private final RowBuilder out = new RowBuilder();

    VerifyRows(TableSchema tableSchema) {
        this.tableSchema = tableSchema;
        columns = tableSchema.columns().size();
        tracked = places(tableSchema.tracking().tracked());
        dropped = places(tableSchema.tracking().dropped());
    }

    /**
     * The values after a row, given those before it. A column that is dropped now keeps its last value, by which it is compared. Any other
     * was null while it was dropped.
     */
    byte[] after(byte[] before, byte[] row) {
        if (Cells.isWhole(row)) {
            return row;
        }
        Cells earlier = new Cells(before);
        Cells cell = new Cells(row);
        for (int column = 0; column < columns; column++) {
            earlier.next();
            cell.next();
            add(cell.isAbsent() || (cell.isDropped() && dropped.get(column)) ? earlier : cell);
        }
        return out.build();
    }

    /** Values as the history shows them: null in the columns that were dropped when their row was read. */
    byte[] shown(byte[] values, byte[] row) {
        Cells value = new Cells(values);
        Cells cell = new Cells(row);
        for (int column = 0; column < columns; column++) {
            value.next();
            cell.next();
            add(cell.isDropped() ? cell : value);
        }
        return out.build();
    }

    byte[] leavingOut(byte[] row, List<String> names) {
        return replacing(row, places(names), RowBuilder::addAbsent);
    }

    byte[] replacing(byte[] row, BitSet places, Consumer<RowBuilder> replacement) {
        Cells cell = new Cells(row);
        for (int column = 0; column < columns; column++) {
            cell.next();
            if (places.get(column)) {
                replacement.accept(out);
            } else {
                out.add(cell);
            }
        }
        return out.build();
    }

    /**
     * Whether two sets of values are the same in the tracked columns.
     *
     * @param respaced whether texts are the same that differ only by MySQL's spaces in JSON
     * @param withDropped whether the columns count that the pipeline file no longer has
     */
    boolean repeat(byte[] one, byte[] other, boolean respaced, boolean withDropped) {
        Cells first = new Cells(one);
        Cells second = new Cells(other);
        for (int column = 0; column < columns; column++) {
            first.next();
            second.next();
            if (tracked.get(column)
                    && (withDropped || !dropped.get(column))
                    && !first.isSameAs(second)
                    && !(respaced && isSameJson(column, first, second))) {
                return false;
            }
        }
        return true;
    }

    private boolean isSameJson(int column, Cells one, Cells other) {
        return tableSchema.columns().get(column).type().typeId() == Type.TypeID.STRING
                && one.hasValue()
                && other.hasValue()
                && Arrays.equals(JsonSpacing.compact(one.copy()), JsonSpacing.compact(other.copy()));
    }

    private void add(Cells cell) {
        if (cell.hasValue()) {
            out.add(cell);
        } else {
            out.addNull();
        }
    }

    private BitSet places(List<String> names) {
        BitSet places = new BitSet();
        names.stream()
                .mapToInt(tableSchema::indexOf)
                .filter(place -> place >= 0)
                .forEach(places::set);
        return places;
    }
}
