package io.annals.core.replay;

import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.Load;
import io.annals.core.timeline.Change;
import io.annals.core.timeline.Version;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Works out what a key's extracts come to: what each says at its own instant and, for those whose rows have their own times, the
 * instants at which the rows count.
 */
final class ExtractChanges {
    /** An extract, and its row of the key or the key's absence. */
    record Statement(Load extract, ChangeEntry entry) {
        boolean isPresent() {
            return entry.kind() == ChangeEntry.Kind.EXTRACT_ROW;
        }

        boolean hasOwnTime() {
            return extract.details().ownTime();
        }
    }

    /** The change that a statement makes, and when. */
    record TimedChange(Statement statement, long time, Change change) {
        /** Whether this is a row with its own time, which is applied as an ordinary change and not at the extract's instant. */
        boolean isOwnTimeRow() {
            return statement.hasOwnTime() && statement.isPresent();
        }
    }

    private ExtractChanges() {}

    /** The statements must be in the order of their times, one for each. A row that repeats the one before, with the same own time, makes no change. */
    static List<TimedChange> of(List<Statement> statements) {
        List<TimedChange> changes = new ArrayList<>(statements.size());
        work(statements, Version.OPEN, changes);
        return changes;
    }

    /** The instant after which a row of the first extract after a time may count at its own time. */
    static long countedBy(List<Statement> statements, long time) {
        return work(statements, time, new ArrayList<>());
    }

    /** Adds the changes of the statements up to a time, and returns the instant at which the last row or disappearance counted. */
    private static long work(List<Statement> statements, long upTo, List<TimedChange> changes) {
        long counted = Long.MIN_VALUE;
        Statement before = null;
        for (int i = 0; i < statements.size() && statements.get(i).extract.time() <= upTo; i++) {
            Statement now = statements.get(i);
            long time = now.extract.time();
            byte[] row = now.isPresent() ? now.entry.row() : null;
            if (!now.hasOwnTime()) {
                counted = time;
                changes.add(new TimedChange(now, time, Change.extracted(row)));
            } else if (row == null) {
                counted = before != null && before.isPresent() ? time : counted;
                changes.add(new TimedChange(now, time, Change.ofOwnTime(null)));
            } else if (before == null || !repeats(before, now)) {
                long own = now.entry.time();
                boolean isLast = i + 1 == statements.size();
                long next =
                        isLast ? Version.OPEN : statements.get(i + 1).extract.time();
                counted = counted < own && own < next ? own : time;
                // Extracts taken since the row's own time lack it only because it had not reached them yet.
                while (!changes.isEmpty() && changes.get(changes.size() - 1).time >= counted) {
                    changes.remove(changes.size() - 1);
                }
                changes.add(new TimedChange(now, counted, Change.ofOwnTime(row)));
            }
            before = now;
        }
        return counted;
    }

    private static boolean repeats(Statement before, Statement now) {
        return before.isPresent()
                && before.hasOwnTime()
                && before.entry.time() == now.entry.time()
                && Arrays.equals(before.entry.row(), now.entry.row());
    }
}
