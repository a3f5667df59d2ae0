package io.annals.job.verify;

import io.annals.core.journal.Capture;
import io.annals.core.journal.ChangeEntry.Kind;
import io.annals.core.journal.ChangeEntry.Mark;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Leaves out the steps that turn out not to be about a key's row. Each method takes a key's steps in their order, and returns the others. */
final class IdleSteps {
    private IdleSteps() {}

    /** Leaves out the truncates of other tables than the one that the key's last change came from. */
    static List<Step> ofOwnSource(List<Step> steps, boolean severalSources) {
        List<Step> kept = new ArrayList<>(steps.size());
        String last = "";
        for (Step step : steps) {
            if (step.kind != Kind.TRUNCATE) {
                last = step.table().isEmpty() ? last : step.table();
                kept.add(step);
            } else if (step.table().isEmpty() || step.table().equals(last) || (last.isEmpty() && !severalSources)) {
                kept.add(step);
            }
        }
        return kept;
    }

    /**
     * Leaves out two kinds of steps, each of which rests on whether the steps before have left a row:
     *
     * <ul>
     *   <li>A delete after which its transaction still has a row with the key. The balance is of the transaction's creations and deletes so far, each
     *       counted once. Where it is 0, the key exists if it did before the transaction.
     *   <li>A change that keeps the filter's verdict from before, where that is against it: the key's last row or own delete has failed the filter,
     *       or the change needs a row before it and has none.
     * </ul>
     */
    static List<Step> withEffect(List<Step> steps) {
        List<Step> kept = new ArrayList<>(steps.size());
        Set<List<Object>> counted = new HashSet<>();
        int balance = 0;
        boolean existed = false;
        boolean exists = false;
        boolean filteredOut = false;
        for (int i = 0; i < steps.size(); i++) {
            Step step = steps.get(i);
            Mark mark = step.entry.mark();
            int rows = step.kind == Kind.DELETE ? -1 : step.has(Capture.Role.CREATION) ? 1 : 0;
            balance += rows != 0 && counted.add(List.of(ByteBuffer.wrap(step.entry.sequence()), rows)) ? rows : 0;
            boolean leavesRow =
                    step.kind == Kind.DELETE && (balance > 0 || (balance == 0 && existed)) && transaction(step) != null;
            boolean staysOut =
                    !exists && (mark == Mark.IF_PRESENT || (mark == Mark.UNLESS_FILTERED_OUT && filteredOut));
            if (!leavesRow && !staysOut) {
                kept.add(step);
                exists = !step.endsKey();
                if (step.kind != Kind.TRUNCATE && step.kind != Kind.EXTRACT_ABSENCE) {
                    filteredOut = mark == Mark.FILTERED_OUT;
                }
            }
            if (i + 1 == steps.size() || !shareTransaction(step, steps.get(i + 1))) {
                existed = exists;
                balance = 0;
                counted.clear();
            }
        }
        return kept;
    }

    private static boolean shareTransaction(Step one, Step next) {
        ByteBuffer transaction = one.time == next.time ? transaction(one) : null;
        return transaction != null && transaction.equals(transaction(next));
    }

    /** A position starts with that of a commit or, where the commit is unknown, has the change's own twice. */
    private static @Nullable ByteBuffer transaction(Step step) {
        if (!step.isChangeOrDelete() || step.entry.sequence().length == 0) {
            return null;
        }
        byte[] position = new Key(step.entry.sequence()).row();
        Cells commit = Cells.at(position, 0);
        return ByteBuffer.wrap(commit.isSameAs(Cells.at(position, 1)) ? new byte[0] : commit.copy());
    }
}
