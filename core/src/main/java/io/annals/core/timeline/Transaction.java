package io.annals.core.timeline;

import io.annals.core.journal.Capture;
import io.annals.core.row.Key;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Counts the rows that hold a key within one transaction of the source.
 *
 * <p>{@code SET id = id + 1} on the rows 1 and 2 is sent as: delete 1, create 2, delete 2, create 3. For a moment two rows have
 * the key 2, and its delete is that of the older one. So a delete ends a key only if it leaves no row. An event that is sent
 * twice has the same position, and is counted once.
 */
final class Transaction {
    private @Nullable Change last;
    private byte @Nullable [] lastCreation;
    private byte @Nullable [] lastDelete;
    private int rows;

    /**
     * The part of a log position that the changes of one transaction share: its first number, which is a commit's. Where that only
     * repeats the second, the commit is unknown, and the result is empty.
     */
    private static byte[] of(byte[] position) {
        int first = endOfCell(position, 0);
        int second = endOfCell(position, first);
        return Arrays.equals(position, 0, first, position, first, second)
                ? Change.NOTHING
                : Arrays.copyOf(position, first);
    }

    /** Whether two changes at one instant may be of one transaction. */
    static boolean isShared(Change one, Change other) {
        return hasPosition(one) && hasPosition(other) && Arrays.equals(of(one.sequence()), of(other.sequence()));
    }

    /**
     * Takes the next change of an instant, and tells whether it is a delete that leaves a row.
     *
     * @param exists whether the key exists just before the change
     */
    boolean leavesRow(Change change, boolean exists) {
        if (last == null || !isShared(last, change)) {
            rows = exists ? 1 : 0;
            lastCreation = null;
            lastDelete = null;
        }
        last = change;
        if (change.row() == null) {
            rows -= Arrays.equals(lastDelete, change.sequence()) ? 0 : 1;
            lastDelete = change.sequence();
            return rows > 0 && hasPosition(change);
        } else if (change.has(Capture.Role.CREATION)) {
            rows += Arrays.equals(lastCreation, change.sequence()) ? 0 : 1;
            lastCreation = change.sequence();
        }
        return false;
    }

    private static boolean hasPosition(Change change) {
        return change.kind() == Change.Kind.PLAIN && change.sequence().length > 0;
    }

    /** A cell of a {@link Key} ends with its only zero. */
    private static int endOfCell(byte[] position, int from) {
        int at = from;
        while (at < position.length && position[at] != 0) {
            at++;
        }
        return Math.min(position.length, at + 1);
    }
}
