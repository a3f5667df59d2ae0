package io.annals.core.timeline;

import static java.util.Objects.requireNonNullElse;

import io.annals.core.row.Cells;
import io.annals.core.row.JsonSpacing;
import io.annals.core.row.PartialRows;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.BiPredicate;
import java.util.function.IntPredicate;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Compares and combines rows cell by cell, for the rules. Equal values have equal bytes. Not safe for two threads at once. */
public final class RowValues {
    private static final byte[] NULLS = {};

    private final boolean[] tracked;
    private final boolean[] dropped;
    private final boolean[] text;
    private final BitSet otherThanKey = new BitSet();
    private final PartialRows partial;
    private final RowBuilder out = new RowBuilder();

    RowValues(TableSchema tableSchema) {
        tracked = new boolean[tableSchema.columns().size()];
        dropped = new boolean[tracked.length];
        text = new boolean[tracked.length];
        partial = new PartialRows(tableSchema);
        otherThanKey.set(0, tracked.length);
        Arrays.stream(tableSchema.keyIndexes()).forEach(otherThanKey::clear);
        for (int i = 0; i < tracked.length; i++) {
            String name = tableSchema.columns().get(i).name();
            dropped[i] = tableSchema.tracking().dropped().contains(name);
            tracked[i] = tableSchema.tracking().tracked().contains(name);
            text[i] = tableSchema.columns().get(i).type().typeId() == Type.TypeID.STRING;
        }
    }

    /** Fills what a row leaves out from a lower change at its instant, as far as that has it. */
    byte[] overlay(byte[] row, byte[] under) {
        return fill(row, partial.complete(under), index -> false);
    }

    /**
     * Fills all that a row says nothing of from the values before it, or with nulls if there are none. While a column is
     * dropped, its last value is carried along unseen, so that it makes no version and those of its past stay as they
     * are. Once it is declared again, it was null in between.
     */
    byte[] resolve(byte[] row, byte @Nullable [] before) {
        return fill(row, requireNonNullElse(before, NULLS), index -> !dropped[index]);
    }

    /**
     * Whether resolved values repeat those before them on the tracked columns.
     *
     * @param respaced whether texts that differ only in {@link JsonSpacing} are the same
     */
    boolean repeats(byte[] before, byte[] row, boolean respaced) {
        if (Arrays.equals(before, row)) {
            return true;
        }
        Cells earlier = new Cells(before);
        Cells cell = new Cells(row);
        for (int i = 0; i < tracked.length; i++) {
            earlier.next();
            cell.next();
            if (tracked[i] && !cell.isSameAs(earlier) && !(respaced && text[i] && isSameJson(earlier, cell))) {
                return false;
            }
        }
        return true;
    }

    /** Whether resolved values repeat a version's row, on the tracked columns that the pipeline file still has. */
    boolean repeatsVersion(byte[] version, byte[] row, boolean respaced) {
        Cells own = new Cells(row);
        Cells cell = new Cells(version);
        for (boolean isDropped : dropped) {
            own.next();
            cell.next();
            out.add(isDropped ? own : cell);
        }
        return repeats(out.build(), row, respaced);
    }

    /** Whether a row leaves out any column. With {@code unlessTracked}, a tracked column that has not been dropped does not count. */
    boolean leavesOut(byte[] row, boolean unlessTracked) {
        Cells cell = new Cells(partial.complete(row));
        for (int i = 0; i < tracked.length; i++) {
            cell.next();
            if (cell.isAbsent() && (!unlessTracked || !tracked[i] || dropped[i])) {
                return true;
            }
        }
        return false;
    }

    /** The places of the columns that are not the key's, in a set of their own. */
    public BitSet otherThanKey() {
        return (BitSet) otherThanKey.clone();
    }

    /** The columns that a row does not leave out. */
    public BitSet given(byte[] row) {
        return columns(row, (cell, index) -> !cell.isAbsent());
    }

    /** The columns in which a row takes the value from before it. */
    BitSet inherited(byte[] row) {
        return columns(row, (cell, index) -> cell.isAbsent() || (cell.isDropped() && dropped[index]));
    }

    /**
     * A row that leaves out all columns but the key's and some others.
     *
     * @param values those that the kept columns are to have, unless they are dropped in the row
     */
    public byte[] only(byte[] row, BitSet kept, byte[] values) {
        Cells cell = new Cells(partial.complete(row));
        Cells value = new Cells(partial.complete(values));
        for (int i = 0; i < tracked.length; i++) {
            cell.next();
            value.next();
            if (otherThanKey.get(i) && !kept.get(i)) {
                out.addAbsent();
            } else {
                out.add(kept.get(i) && !cell.isDropped() ? value : cell);
            }
        }
        if (PartialRows.leavesOutTheRest(row)) {
            out.addRestAbsent();
        }
        return out.build();
    }

    private BitSet columns(byte[] row, BiPredicate<Cells, Integer> test) {
        BitSet columns = new BitSet();
        Cells cell = new Cells(Cells.isWhole(row) ? row : partial.complete(row));
        for (int i = 0; i < tracked.length; i++) {
            cell.next();
            columns.set(i, test.test(cell, i));
        }
        return columns;
    }

    /** Whether any tracked text may be JSON, which MySQL spaces in two ways. */
    boolean mayHaveJson(byte[] row) {
        Cells cell = new Cells(row);
        for (int i = 0; i < tracked.length; i++) {
            cell.next();
            if (tracked[i] && text[i] && cell.length() > 0 && JsonSpacing.mayBegin(cell.array()[cell.offset()])) {
                return true;
            }
        }
        return false;
    }

    /** Resolved values as the history holds them, given the row of the change that they are from. */
    byte[] stored(byte[] resolved, byte[] given) {
        if (Arrays.equals(resolved, given)) {
            return resolved;
        }
        Cells own = new Cells(given);
        for (Cells cell = new Cells(resolved); cell.hasNext(); ) {
            cell.next();
            own.next();
            if (own.isDropped()) {
                out.addNull();
            } else {
                out.add(cell);
            }
        }
        return out.build();
    }

    private static boolean isSameJson(Cells one, Cells other) {
        return one.hasValue()
                && other.hasValue()
                && Arrays.equals(JsonSpacing.compact(one.copy()), JsonSpacing.compact(other.copy()));
    }

    /** Takes the cells that a row says nothing of from another, but for dropped ones that are to be null. */
    private byte[] fill(byte[] row, byte[] from, IntPredicate droppedIsNull) {
        Cells other = new Cells(from);
        Cells cell = new Cells(partial.complete(row));
        for (int index = 0; cell.hasNext(); index++) {
            cell.next();
            other.next();
            if (cell.isRestAbsent() && other.isRestAbsent()) {
                out.addRestAbsent();
            } else if (cell.isDropped() && droppedIsNull.test(index)) {
                out.addNull();
            } else {
                out.add(cell.isAbsent() || cell.isDropped() ? other : cell);
            }
        }
        return out.build();
    }
}
