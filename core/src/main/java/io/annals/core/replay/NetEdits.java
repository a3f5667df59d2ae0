package io.annals.core.replay;

import io.annals.core.timeline.Edit;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Adds up one key's edits, so that a version that opens and closes in one go is written once. */
public final class NetEdits implements Consumer<Edit> {
    private final NavigableMap<Long, Edit> byStart = new TreeMap<>();

    @Override
    public void accept(Edit edit) {
        byStart.merge(edit.start(), edit, NetEdits::join);
    }

    private static @Nullable Edit join(Edit first, Edit second) {
        return Objects.equals(first.before(), second.after()) ? null : new Edit(first.before(), second.after());
    }

    /** The earliest edit, if there is one. */
    public @Nullable Edit peek() {
        return byStart.isEmpty() ? null : byStart.firstEntry().getValue();
    }

    /** Takes the earliest edit, if there is one. */
    public @Nullable Edit poll() {
        return byStart.isEmpty() ? null : byStart.pollFirstEntry().getValue();
    }
}
