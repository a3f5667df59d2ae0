package io.annals.core.timeline;

import static java.util.Objects.requireNonNullElse;

import io.annals.core.row.Cells;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Tracking;
import java.util.Arrays;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Compares and combines rows cell by cell, for the rules. Not safe for two threads at once. */
public final class RowValues implements Values {
    private static final byte[] NULLS = {};

    private final boolean[] tracked;
    private final boolean[] dropped;
    private final RowBuilder out = new RowBuilder();

    private RowValues(TableSchema tableSchema) {
        tracked = new boolean[tableSchema.columns().size()];
        dropped = new boolean[tracked.length];
        for (int i = 0; i < tracked.length; i++) {
            dropped[i] = tableSchema
                    .tracking()
                    .dropped()
                    .contains(tableSchema.columns().get(i).name());
            tracked[i] = tableSchema
                    .tracking()
                    .tracked()
                    .contains(tableSchema.columns().get(i).name());
        }
    }

    /** The rules of a table, given the times of the extracts that count. */
    public static Rules rules(TableSchema tableSchema, long[] extracts) {
        Tracking tracking = tableSchema.tracking();
        Rules.Keep keep = tableSchema.validity() == null
                ? Rules.Keep.CURRENT
                : tracking.latest() ? Rules.Keep.LATEST : Rules.Keep.FIRST;
        return new Rules(
                new RowValues(tableSchema),
                keep,
                tracking.ends() ? Rules.Ends.TRACKED : Rules.Ends.UNTRACKED,
                extracts);
    }

    @Override
    public boolean isWhole(byte[] row) {
        return Cells.isWhole(row);
    }

    @Override
    public byte[] overlay(byte[] row, byte[] under) {
        return fill(row, under, index -> false);
    }

    /**
     * While a column is dropped, its last value is carried along unseen, so that it makes no version and those of
     * its past stay as they are. Once it is declared again, it was null in between.
     */
    @Override
    public byte[] resolve(byte[] row, byte @Nullable [] before) {
        return fill(row, requireNonNullElse(before, NULLS), index -> !dropped[index]);
    }

    @Override
    public boolean repeats(byte[] before, byte[] row) {
        if (Arrays.equals(before, row)) {
            return true;
        }
        Cells earlier = new Cells(before);
        Cells cell = new Cells(row);
        for (boolean isTracked : tracked) {
            earlier.next();
            cell.next();
            if (isTracked && !cell.isSameAs(earlier)) {
                return false;
            }
        }
        return true;
    }

    @Override
    public byte[] stored(byte[] resolved, byte[] given) {
        return Arrays.equals(resolved, given) ? resolved : fill(given, resolved, index -> true);
    }

    /** Takes the cells that a row says nothing of from another, but for dropped ones that are to be null. */
    private byte[] fill(byte[] row, byte[] from, IntPredicate droppedIsNull) {
        Cells other = new Cells(from);
        Cells cell = new Cells(row);
        for (int index = 0; cell.hasNext(); index++) {
            cell.next();
            other.next();
            if (cell.isDropped() && droppedIsNull.test(index)) {
                out.addNull();
            } else {
                out.add(cell.isAbsent() || cell.isDropped() ? other : cell);
            }
        }
        return out.build();
    }
}
