package io.annals.job.operator;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.rows.Cells;
import io.annals.connectors.rows.Layout;
import io.annals.connectors.rows.RowBuilder;
import io.annals.connectors.rows.Tracking;
import io.annals.job.timeline.Rules;
import io.annals.job.timeline.Values;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Compares and combines rows cell by cell, for the rules. Not safe for two threads at once. */
public final class RowValues implements Values {
    private static final byte[] NULLS = {};

    private final boolean[] tracked;
    private final RowBuilder out = new RowBuilder();

    private RowValues(Layout layout) {
        tracked = new boolean[layout.columns().size()];
        for (int i = 0; i < tracked.length; i++) {
            tracked[i] =
                    layout.tracking().tracked().contains(layout.columns().get(i).name());
        }
    }

    /** The rules of a table, given the times of the extracts that count. */
    public static Rules rules(Layout layout, long[] extracts) {
        Tracking tracking = layout.tracking();
        Rules.Keep keep = layout.validity() == null
                ? Rules.Keep.CURRENT
                : tracking.latest() ? Rules.Keep.LATEST : Rules.Keep.FIRST;
        return new Rules(
                new RowValues(layout), keep, tracking.ends() ? Rules.Ends.TRACKED : Rules.Ends.UNTRACKED, extracts);
    }

    @Override
    public boolean isWhole(byte[] row) {
        for (Cells cell = new Cells(row); cell.hasNext(); ) {
            cell.next();
            if (cell.isAbsent()) {
                return false;
            }
        }
        return true;
    }

    @Override
    public byte[] overlay(byte[] row, byte @Nullable [] under) {
        Cells lower = new Cells(requireNonNullElse(under, NULLS));
        for (Cells cell = new Cells(row); cell.hasNext(); ) {
            cell.next();
            lower.next();
            out.add(cell.isAbsent() ? lower : cell);
        }
        return out.build();
    }

    /** A change that was read while a column was dropped says nothing of that column, so it never differs there. */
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
            if (isTracked && !cell.isDropped() && !cell.isSameAs(earlier)) {
                return false;
            }
        }
        return true;
    }

    @Override
    public byte[] stored(byte[] row) {
        boolean dropped = false;
        for (Cells cell = new Cells(row); cell.hasNext() && !dropped; ) {
            cell.next();
            dropped = cell.isDropped();
        }
        if (!dropped) {
            return row;
        }
        for (Cells cell = new Cells(row); cell.hasNext(); ) {
            cell.next();
            if (cell.isDropped()) {
                out.addNull();
            } else {
                out.add(cell);
            }
        }
        return out.build();
    }
}
