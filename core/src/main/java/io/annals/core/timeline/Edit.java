package io.annals.core.timeline;

import org.jspecify.annotations.Nullable;

/** One row of the history before and after. Both have the same start; one of them may be missing. */
public record Edit(
        long start, @Nullable Version before, @Nullable Version after) {
    /** What an edit does, in the words of a dry run. */
    public enum Operation {
        INSERT,
        RETIRE,
        CHANGE_PERIOD,
        RESTATE,
        DELETE
    }

    public Operation operation() {
        if (before == null) {
            return Operation.INSERT;
        } else if (after == null) {
            return Operation.DELETE;
        } else if (before.end() == after.end()) {
            return Operation.RESTATE;
        }
        return before.isOpen() ? Operation.RETIRE : Operation.CHANGE_PERIOD;
    }

    /** Whether a version has an end now that had none, or did not exist, before. */
    public boolean closes() {
        return after != null && !after.isOpen() && (before == null || before.isOpen());
    }
}
