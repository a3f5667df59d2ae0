package io.annals.core.row;

import java.util.HashSet;
import java.util.Set;

/** Gathers keys up to a limit, beyond which it stands for all keys. */
public final class KeyCollector {
    /** With more keys than this, nearly every page of a table has one of them. */
    public static final int MAX_WORTH_LISTING = 500_000;

    private final int limit;
    private final Set<Key> keys = new HashSet<>();
    private boolean overflowed;

    public KeyCollector(int limit) {
        this.limit = limit;
    }

    public void add(Key key) {
        if (!overflowed && !key.equals(Key.NONE) && keys.add(key) && keys.size() > limit) {
            addAll();
        }
    }

    public void addAll() {
        overflowed = true;
        keys.clear();
    }

    public KeySelection selection() {
        return overflowed ? KeySelection.ALL : new KeySelection.Listed(keys);
    }
}
