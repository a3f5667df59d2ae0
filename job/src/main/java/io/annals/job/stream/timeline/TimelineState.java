package io.annals.job.stream.timeline;

import io.annals.core.replay.MemoryPages;
import io.annals.core.row.Key;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import io.annals.job.operator.TableKey;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One table's timelines in a subtask's state. Heads are read and written in batches. Only for the task's own thread. */
final class TimelineState {
    private static final int BATCH_BYTES = 8 << 20;
    private static final int LIKELY_HEAD_BYTES = 256;

    private final TimelineStore store;
    private final String prefix;
    private final List<TableKey> savedKeys = new ArrayList<>();
    private final List<byte[]> savedHeads = new ArrayList<>();
    private long savedBytes;
    private int keysARead = 4;

    /** The prefix is what the table's keys start with in state. */
    TimelineState(TimelineStore store, String prefix) {
        this.store = store;
        this.prefix = prefix;
    }

    /** See {@link TimelineStore#wiped}. */
    boolean isWiped() {
        return store.wiped().contains(prefix);
    }

    void markWiped() {
        store.wiped().add(prefix);
    }

    void markCaughtUp() {
        store.wiped().remove(prefix);
    }

    /** The timelines of some keys, which should be in order. Many heads are read at once, and fewer where they are large. */
    Iterator<Timeline> open(List<Key> keys, Rules rules) {
        return new Iterator<>() {
            private Iterator<byte @Nullable []> heads = Collections.emptyIterator();
            private int next;

            @Override
            public boolean hasNext() {
                return next < keys.size();
            }

            @Override
            public Timeline next() {
                if (!heads.hasNext()) {
                    heads = readHeads(keys.subList(next, Math.min(keys.size(), next + keysARead)))
                            .iterator();
                }
                Key key = keys.get(next++);
                return new Timeline(key, rules, heads.next(), store.pages(new TableKey(prefix, key)));
            }
        };
    }

    /** The head waits for {@link #flush}, and the key must not be opened again before that. */
    void save(Key key, byte[] head) {
        savedKeys.add(new TableKey(prefix, key));
        savedHeads.add(head);
        savedBytes += head.length;
        if (savedBytes > BATCH_BYTES) {
            flush();
        }
    }

    void flush() {
        store.writeHeads(savedKeys, savedHeads);
        savedKeys.clear();
        savedHeads.clear();
        savedBytes = 0;
    }

    /**
     * Ends a round that has failed, perhaps halfway through a key. A catch-up must then replace all timelines. It finds pages only
     * through their heads, so no page may be left without one, and no head may be left waiting to overwrite what the catch-up stores.
     */
    void abandonRound(Key unfinished) {
        flush();
        store.remove(new TableKey(prefix, unfinished), true);
    }

    /** Stores a timeline for a key that has none. Its head waits for {@link #flush}. */
    void put(Key key, byte[] head, MemoryPages pages) {
        save(key, head);
        pages.pages().forEach(store.pages(new TableKey(prefix, key))::write);
    }

    void remove(Key key) {
        store.remove(new TableKey(prefix, key), false);
    }

    /** Gives the keys, some at each call, and none at the end. */
    Supplier<List<Key>> keys() {
        return store.keys(prefix);
    }

    private List<byte @Nullable []> readHeads(List<Key> keys) {
        List<byte @Nullable []> heads = store.readHeads(
                keys.stream().map(key -> new TableKey(prefix, key)).toList());
        int largest = LIKELY_HEAD_BYTES;
        for (byte[] each : heads) {
            largest = each == null ? largest : Math.max(largest, each.length);
        }
        keysARead = Math.max(1, Math.min(4 * keysARead, BATCH_BYTES / largest));
        return heads;
    }
}
