package io.annals.job.stream.timeline;

import io.annals.core.row.Key;
import io.annals.core.timeline.Pages;
import io.annals.job.operator.TableKey;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One subtask's keyed state, which holds the timelines of all its group's tables: for each key a head, and pages of its past. */
public interface TimelineStore {
    /** With null for a key that has no timeline. */
    List<byte @Nullable []> readHeads(List<TableKey> keys);

    void writeHeads(List<TableKey> keys, List<byte[]> heads);

    Pages pages(TableKey key);

    /** Removes a timeline. Its pages are found through its head, unless {@code strayPages} says that the head may not know of all. */
    void remove(TableKey key, boolean strayPages);

    /** Gives a table's keys, some at each call, and none at the end. The state may change between calls. */
    Supplier<List<Key>> keys(String table);

    /**
     * The tables of which an unfinished catch-up has removed all timelines, and not just those of the touched keys. It is checkpointed
     * with the timelines, and any thread may use it.
     */
    Set<String> wiped();

    /** Has what was removed leave the disk, in the background. */
    void compact();
}
