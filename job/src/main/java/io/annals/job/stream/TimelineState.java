package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.core.row.Key;
import io.annals.core.timeline.MemoryPages;
import io.annals.core.timeline.Pages;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import java.util.stream.Stream;
import org.apache.commons.io.function.Uncheck;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.state.KeyedStateBackend;
import org.apache.flink.runtime.state.VoidNamespace;

/** Keys' timelines in Flink's keyed state: for each one small head, and pages of the past. Only for the task's own thread. */
final class TimelineState implements Pages {
    static final String HEAD = "head";
    static final String PAST = "past";

    private final KeyedStateBackend<Key> backend;
    private final ValueState<byte[]> head;
    private final MapState<Long, byte[]> past;

    /** Whether a catch-up that has not ended has removed timelines regardless of what was touched. It is checkpointed with them. */
    volatile boolean wiped;

    TimelineState(RuntimeContext context, KeyedStateBackend<Key> backend) {
        this.backend = backend;
        head = context.getState(new ValueStateDescriptor<>(HEAD, BytePrimitiveArraySerializer.INSTANCE));
        past = context.getMapState(
                new MapStateDescriptor<>(PAST, LongSerializer.INSTANCE, BytePrimitiveArraySerializer.INSTANCE));
    }

    /** The timeline can be used until another key is asked for. */
    Timeline open(Key key, Rules rules) {
        backend.setCurrentKey(key);
        return new Timeline(key, rules, Uncheck.get(head::value), this);
    }

    /** Saves the timeline that was opened last. */
    void save(Timeline timeline) {
        byte[] bytes = timeline.save();
        Uncheck.run(() -> head.update(bytes));
    }

    /** Stores a timeline for a key that has none. */
    void put(Key key, byte[] savedHead, MemoryPages pages) {
        backend.setCurrentKey(key);
        Uncheck.run(() -> head.update(savedHead));
        pages.pages().forEach(this::write);
    }

    void remove(Key key) {
        backend.setCurrentKey(key);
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

    /** The keys as of now, to be closed. Only RocksDB can list them while they change, and so without holding them all. */
    Stream<Key> keys() {
        Stream<Key> keys = backend.getKeys(HEAD, VoidNamespace.INSTANCE);
        if (StateCompaction.isRocksDb(backend)) {
            return keys;
        }
        try (keys) {
            return keys.toList().stream();
        }
    }

    @Override
    public byte[] read(long page) {
        try {
            return requireNonNull(past.get(page));
        } catch (Exception e) {
            throw new IllegalStateException("Cannot read page " + page + " of a timeline", e);
        }
    }

    @Override
    public void write(long page, byte[] bytes) {
        try {
            past.put(page, bytes);
        } catch (Exception e) {
            throw new IllegalStateException("Cannot write page " + page + " of a timeline", e);
        }
    }
}
