package io.annals.job.operator;

import io.annals.core.row.Key;
import org.jspecify.annotations.Nullable;

/**
 * A key in state. The table is empty where a group has only one. It has the key's own hash, so that a key is in the same
 * key group wherever its table is listed.
 */
public record TableKey(String table, Key key) {
    /** For sharing records out among subtasks. */
    public static TableKey of(Key key) {
        return new TableKey("", key);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TableKey that && key.equals(that.key) && table.equals(that.table);
    }

    @Override
    public int hashCode() {
        return key.hashCode();
    }
}
