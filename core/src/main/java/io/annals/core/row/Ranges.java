package io.annals.core.row;

import java.io.Serializable;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Ranges of whole numbers, ends included. Those that overlap are joined. */
public final class Ranges implements Serializable {
    private final NavigableMap<Long, Long> endsByStart = new TreeMap<>();

    public static Ranges of(long from, long to) {
        Ranges ranges = new Ranges();
        ranges.add(from, to);
        return ranges;
    }

    public void add(long from, long to) {
        long start = from;
        long end = to;
        for (Map.Entry<Long, Long> other = endsByStart.floorEntry(end);
                other != null && other.getValue() >= start;
                other = endsByStart.floorEntry(end)) {
            start = Math.min(start, other.getKey());
            end = Math.max(end, other.getValue());
            endsByStart.remove(other.getKey());
        }
        endsByStart.put(start, end);
    }

    public void add(Ranges more) {
        more.endsByStart.forEach(this::add);
    }

    public boolean contains(long value) {
        return overlaps(value, value);
    }

    public boolean overlaps(long from, long to) {
        Map.Entry<Long, Long> last = endsByStart.floorEntry(to);
        return last != null && last.getValue() >= from;
    }
}
