package io.annals.testing.rules;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.replay.MemoryPages;
import io.annals.core.row.Key;
import io.annals.core.state.Bounds;
import io.annals.core.state.DroppedKeys;
import io.annals.core.state.MissException;
import io.annals.core.state.Pages;
import io.annals.core.state.Trimming;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import io.annals.core.timeline.Version;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A job's state in memory. It keeps timelines as a job does: as bytes, trimmed, and read from the journal again after a miss. */
final class MemoryState {
    long pageReads;
    long misses;

    /** By the job's clock, which is later than any change. */
    long nowMillis = Instant.parse("2030-01-01T00:00:00Z").toEpochMilli();

    private final Trimming trimming;
    private final Map<Key, Stored> stored = new HashMap<>();
    private DroppedKeys dropped = new DroppedKeys();

    private final class Stored implements Pages {
        final Map<Long, byte[]> pages = new HashMap<>();
        byte[] head;

        @Override
        public byte[] read(long page) {
            pageReads++;
            return pages.get(page);
        }

        @Override
        public void write(long page, byte[] bytes) {
            pages.put(page, bytes);
        }

        @Override
        public void remove(long page) {
            assertThat(pages.remove(page)).isNotNull();
        }
    }

    MemoryState(Trimming trimming) {
        this.trimming = trimming;
    }

    Set<Key> keys() {
        return Set.copyOf(stored.keySet());
    }

    Bounds droppedBounds() {
        return dropped.bounds();
    }

    /** Does some work on a key's timeline and saves it. After a miss, {@code reload} must {@link #put} the timeline whole. */
    void change(Key key, Rules rules, Consumer<Timeline> work, Runnable reload) {
        try {
            change(key, rules, work);
        } catch (MissException e) {
            misses++;
            reload.run();
            change(key, rules, work);
        }
    }

    /** Stores a timeline that a replay has made, or with null an empty one. */
    void put(Key key, Timeline timeline, MemoryPages pages) {
        Stored own = new Stored();
        own.head = (timeline == null ? null : timeline.save());
        own.pages.putAll(pages.pages());
        stored.put(key, own);
    }

    void remove(Key key) {
        stored.remove(key);
    }

    /** Ends all holds, and drops the keys that are gone. With a cut-off it also drops what has expired. */
    void sweep(Rules rules) {
        for (Key key : keys()) {
            Stored own = stored.get(key);
            Timeline timeline = new Timeline(key, rules, own.head, own);
            Bounds gone = timeline.trimmer().boundsIfGone(nowMillis);
            if (gone != null) {
                dropped.add(key, gone, 0);
                stored.remove(key);
            } else if (!timeline.isEmpty()) {
                timeline.trimmer().release(trimming);
                timeline.expire();
                own.head = timeline.save();
            }
        }
        dropped = DroppedKeys.fromBytes(dropped.toBytes());
    }

    /** Starts over from the versions at the bounds' time. The keys with later changes get no such start. */
    void assume(Rules rules, Bounds bounds, Collection<Version> versions, Set<Key> later, boolean spaced) {
        stored.clear();
        dropped = DroppedKeys.any(bounds);
        BiConsumer<Key, Function<Timeline, Timeline>> start =
                (key, how) -> put(key, how.apply(new Timeline(key, rules, null, new MemoryPages())), new MemoryPages());
        versions.stream()
                .filter(version -> version.isValidAt(bounds.time()))
                .forEach(version -> start.accept(version.key(), empty -> empty.assume(bounds, version, spaced)));
        later.forEach(key -> start.accept(key, empty -> empty.assume(Bounds.ALL, null, false)));
    }

    int largestHead() {
        return stored.values().stream().mapToInt(own -> own.head.length).max().orElse(0);
    }

    int largestPage() {
        return pages().max().orElse(0);
    }

    long bytes() {
        return pages().sum()
                + stored.values().stream().mapToLong(own -> own.head.length).sum()
                + dropped.toBytes().length;
    }

    private void change(Key key, Rules rules, Consumer<Timeline> work) {
        Stored own = stored.getOrDefault(key, new Stored());
        Timeline timeline = new Timeline(key, rules, own.head, own);
        if (!stored.containsKey(key) && dropped.mayContain(key)) {
            timeline.assume(dropped.bounds(), null, false);
        }
        work.accept(timeline);
        if (timeline.isEmpty()) {
            stored.remove(key);
        } else {
            timeline.trimmer().trim(trimming, nowMillis);
            own.head = timeline.save();
            stored.put(key, own);
        }
    }

    private IntStream pages() {
        return stored.values().stream()
                .flatMap(own -> own.pages.values().stream())
                .mapToInt(page -> page.length);
    }
}
