package io.annals.job.query;

import java.time.DateTimeException;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.LongPredicate;
import org.apache.commons.lang3.EnumUtils;

/** Counts times by the shortest unit of the calendar that makes few bars of a period. */
final class TimeHistogram {
    private static final int MAX_BARS = 48;

    private final long to;
    private long from;
    private CalendarUnit unit;
    private NavigableMap<Long, Long> counts = new TreeMap<>();

    /** The period grows at its start to take in any earlier time. */
    TimeHistogram(long from, long to) {
        this.from = from;
        this.to = to;
        unit = CalendarUnit.shortest(from, to, MAX_BARS);
    }

    /** The times that one bar counts, if a unit and a label name one. */
    static Optional<LongPredicate> bar(String unitName, String label) {
        try {
            return Optional.ofNullable(EnumUtils.getEnumIgnoreCase(CalendarUnit.class, unitName))
                    .map(unit -> {
                        long start = unit.parse(label);
                        long end = unit.plus(start, 1);
                        return time -> start <= time && time < end;
                    });
        } catch (DateTimeException | ArithmeticException e) {
            return Optional.empty();
        }
    }

    void add(long time) {
        if (time < from) {
            from = time;
            countBy(CalendarUnit.shortest(from, to, MAX_BARS));
        }
        counts.merge(unit.start(time), 1L, Long::sum);
    }

    private void countBy(CalendarUnit longer) {
        if (longer != unit) {
            unit = longer;
            Map<Long, Long> finer = counts;
            counts = new TreeMap<>();
            finer.forEach((start, count) -> counts.merge(unit.start(start), count, Long::sum));
        }
    }

    String unit() {
        return unit.name().toLowerCase(Locale.ROOT);
    }

    /** The count of each period from the first to the last. Of very many years, those with none are left out. */
    Map<String, Long> bars() {
        NavigableMap<Long, Long> all = new TreeMap<>(counts);
        if (!counts.isEmpty() && unit.between(counts.firstKey(), counts.lastKey()) <= MAX_BARS) {
            for (long start = counts.firstKey(); start < counts.lastKey(); start = unit.plus(start, 1)) {
                all.putIfAbsent(start, 0L);
            }
        }
        Map<String, Long> bars = new LinkedHashMap<>();
        all.forEach((start, count) -> bars.put(unit.label(start), count));
        return bars;
    }
}
