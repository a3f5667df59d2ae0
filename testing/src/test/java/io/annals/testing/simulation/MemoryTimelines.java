package io.annals.testing.simulation;

import io.annals.core.row.Key;
import io.annals.core.state.Pages;
import io.annals.job.operator.TableKey;
import io.annals.job.stream.timeline.TimelineStore;
import io.annals.store.data.KeyGroups;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A subtask's keyed state on the heap. A checkpoint is a copy of it. */
final class MemoryTimelines implements TimelineStore {
    private static final Comparator<TableKey> ORDER =
            Comparator.comparing(TableKey::table).thenComparing(TableKey::key);

    private final Map<TableKey, byte[]> heads = new TreeMap<>(ORDER);
    private final Map<TableKey, Map<Long, byte[]>> pages = new HashMap<>();
    private final Map<TableKey, byte[]> dropped = new HashMap<>();
    private final Set<String> wiped = new HashSet<>();
    private final Set<String> untidy = new HashSet<>();

    /** Takes those timelines of another state whose keys are in some groups, as Flink does when it restores. */
    MemoryTimelines add(MemoryTimelines other, KeyGroups groups) {
        other.heads.keySet().stream()
                .filter(key -> groups.contains(key.key()))
                .forEach(key -> heads.put(key, other.heads.get(key)));
        other.pages.keySet().stream()
                .filter(key -> groups.contains(key.key()))
                .forEach(key -> pages.put(key, new HashMap<>(other.pages.get(key))));
        other.dropped.keySet().stream()
                .filter(key -> groups.contains(key.key()))
                .forEach(key -> dropped.put(key, other.dropped.get(key)));
        untidy.addAll(other.untidy);
        wiped.addAll(other.wiped);
        return this;
    }

    @Override
    public List<byte[]> readHeads(List<TableKey> keys) {
        return keys.stream().map(heads::get).toList();
    }

    @Override
    public void writeHeads(List<TableKey> keys, List<byte[]> values) {
        IntStream.range(0, keys.size()).forEach(i -> heads.put(keys.get(i), values.get(i)));
    }

    @Override
    public Pages pages(TableKey key) {
        return new Pages() {
            @Override
            public byte[] read(long page) {
                return pages.get(key).get(page);
            }

            @Override
            public void write(long page, byte[] bytes) {
                pages.computeIfAbsent(key, any -> new HashMap<>()).put(page, bytes);
            }

            @Override
            public void remove(long page) {
                pages.get(key).remove(page);
            }
        };
    }

    @Override
    public void remove(TableKey key, boolean strayPages) {
        heads.remove(key);
        pages.remove(key);
    }

    /** Two keys at each call, so that other work comes in between. */
    @Override
    public Supplier<List<Key>> keys(String table) {
        Set<Key> given = new HashSet<>();
        return () -> heads.keySet().stream()
                .filter(key -> key.table().equals(table))
                .map(TableKey::key)
                .filter(given::add)
                .limit(2)
                .toList();
    }

    @Override
    public Set<String> wiped() {
        return wiped;
    }

    @Override
    public Set<String> untidy() {
        return untidy;
    }

    @Override
    public boolean isFromEarlierRelease() {
        return false;
    }

    @Override
    public byte[] readDropped(TableKey group) {
        return dropped.get(group);
    }

    @Override
    public void writeDropped(TableKey group, byte[] bytes) {
        dropped.put(group, bytes);
    }

    @Override
    public long estimateBytes(String table) {
        return 0;
    }

    @Override
    public void compact() {}
}
