package io.annals.job.stream.state;

import static java.util.Objects.requireNonNull;

import io.annals.core.row.Key;
import io.annals.core.timeline.MemoryPages;
import io.annals.core.timeline.Pages;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import io.annals.job.operator.TableKey;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.io.function.Uncheck;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.ValueState;
import org.jspecify.annotations.Nullable;

/** One table's timelines in Flink's keyed state: for each one small head, and pages of the past. Only for the task's own thread. */
public final class TimelineState {
    private static final int BATCH_BYTES = 8 << 20;
    private static final int LIKELY_HEAD_BYTES = 256;

    private final TimelineStore store;
    private final String table;
    private final ValueState<byte[]> head;
    private final MapState<Long, byte[]> past;
    private final List<TableKey> savedKeys = new ArrayList<>();
    private final List<byte[]> savedHeads = new ArrayList<>();
    private long savedBytes;
    private int keysARead = 4;

    TimelineState(TimelineStore store, String table) {
        this.store = store;
        this.table = table;
        this.head = store.head;
        this.past = store.past;
    }

    /** Whether a catch-up that has not ended has removed timelines regardless of what was touched. Any thread may ask. */
    boolean isWiped() {
        return store.wiped.contains(table);
    }

    void markWiped() {
        store.wiped.add(table);
    }

    /** A catch-up has ended. */
    public void markLevel() {
        store.wiped.remove(table);
    }

    /** The timelines of some keys, which should be in order. Their heads are read many at once, and fewer where they are large. */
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
                return new Timeline(key, rules, heads.next(), new StoredPages(new TableKey(table, key)));
            }
        };
    }

    /** Its head waits for {@link #flush}, and it must not be opened again before that. */
    void save(Key key, Timeline timeline) {
        savedKeys.add(new TableKey(table, key));
        byte[] saved = timeline.save();
        savedHeads.add(saved);
        savedBytes += saved.length;
        if (savedBytes > BATCH_BYTES) {
            flush();
        }
    }

    void flush() {
        Uncheck.run(() -> store.writeHeads(savedKeys, savedHeads));
        savedKeys.clear();
        savedHeads.clear();
        savedBytes = 0;
    }

    /**
     * Ends a round that has failed, perhaps halfway through a key. A catch-up must then replace all timelines. It finds pages
     * only by their heads, and no head may be left waiting to overwrite what it puts.
     */
    void abandonRound(Key unfinished) {
        flush();
        store.backend.setCurrentKey(new TableKey(table, unfinished));
        head.clear();
        past.clear();
    }

    /** Stores a timeline for a key that has none. */
    void put(Key key, byte[] savedHead, MemoryPages pages) {
        store.backend.setCurrentKey(new TableKey(table, key));
        Uncheck.run(() -> head.update(savedHead));
        pages.pages().forEach(new StoredPages(new TableKey(table, key))::write);
    }

    void remove(Key key) {
        store.backend.setCurrentKey(new TableKey(table, key));
        try {
            byte[] saved = head.value();
            if (saved != null) {
                for (long page = Timeline.pageCount(saved) - 1; page >= 0; page--) {
                    past.remove(page);
                }
                head.clear();
            }
        } catch (Exception e) {
            throw new IllegalStateException("Cannot remove a timeline", e);
        }
    }

    /** Gives the keys, some at each call, and none at the end. */
    Supplier<List<Key>> keys() {
        return store.keys(table);
    }

    private List<byte @Nullable []> readHeads(List<Key> keys) {
        List<byte @Nullable []> heads = Uncheck.get(() -> store.readHeads(
                keys.stream().map(key -> new TableKey(table, key)).toList()));
        int largest = LIKELY_HEAD_BYTES;
        for (byte[] each : heads) {
            largest = each == null ? largest : Math.max(largest, each.length);
        }
        keysARead = Math.max(1, Math.min(4 * keysARead, BATCH_BYTES / largest));
        return heads;
    }

    private final class StoredPages implements Pages {
        private final TableKey key;

        StoredPages(TableKey key) {
            this.key = key;
        }

        @Override
        public byte[] read(long page) {
            store.backend.setCurrentKey(key);
            try {
                return requireNonNull(past.get(page));
            } catch (Exception e) {
                throw new IllegalStateException("Cannot read page " + page + " of a timeline", e);
            }
        }

        @Override
        public void write(long page, byte[] bytes) {
            store.backend.setCurrentKey(key);
            try {
                past.put(page, bytes);
            } catch (Exception e) {
                throw new IllegalStateException("Cannot write page " + page + " of a timeline", e);
            }
        }
    }
}
