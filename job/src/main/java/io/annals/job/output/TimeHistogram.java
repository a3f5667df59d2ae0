package io.annals.job.output;

import io.annals.core.row.Micros;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Counts times by the shortest unit of the calendar that makes few bars of a period, in UTC. */
final class TimeHistogram {
    private static final int MAX_BARS = 48;

    private enum Unit {
        SECOND(ChronoUnit.SECONDS, "uuuu-MM-dd'T'HH:mm:ss'Z'"),
        MINUTE(ChronoUnit.MINUTES, "uuuu-MM-dd'T'HH:mm'Z'"),
        HOUR(ChronoUnit.HOURS, "uuuu-MM-dd'T'HH:mm'Z'"),
        DAY(ChronoUnit.DAYS, "uuuu-MM-dd"),
        MONTH(ChronoUnit.MONTHS, "uuuu-MM"),
        YEAR(ChronoUnit.YEARS, "uuuu");

        private final ChronoUnit length;
        private final DateTimeFormatter label;

        Unit(ChronoUnit length, String label) {
            this.length = length;
            this.label = DateTimeFormatter.ofPattern(label, Locale.ROOT);
        }

        LocalDateTime start(LocalDateTime time) {
            return switch (this) {
                case YEAR -> time.toLocalDate().withDayOfYear(1).atStartOfDay();
                case MONTH -> time.toLocalDate().withDayOfMonth(1).atStartOfDay();
                default -> time.truncatedTo(length);
            };
        }
    }

    private final Unit unit;
    private final NavigableMap<LocalDateTime, Long> counts = new TreeMap<>();

    TimeHistogram(long from, long to) {
        unit = Stream.of(Unit.values())
                .filter(each -> each.length.between(local(from), local(to)) < MAX_BARS)
                .findFirst()
                .orElse(Unit.YEAR);
    }

    void add(long micros) {
        counts.merge(unit.start(local(micros)), 1L, Long::sum);
    }

    String unit() {
        return unit.name().toLowerCase(Locale.ROOT);
    }

    /** The count of each period from the first to the last. Of very many years, those with none are left out. */
    Map<String, Long> bars() {
        NavigableMap<LocalDateTime, Long> all = new TreeMap<>(counts);
        if (!counts.isEmpty() && unit.length.between(counts.firstKey(), counts.lastKey()) < MAX_BARS) {
            for (LocalDateTime start = counts.firstKey();
                    start.isBefore(counts.lastKey());
                    start = start.plus(1, unit.length)) {
                all.putIfAbsent(start, 0L);
            }
        }
        Map<String, Long> bars = new LinkedHashMap<>();
        all.forEach((start, count) -> bars.put(unit.label.format(start), count));
        return bars;
    }

    private static LocalDateTime local(long micros) {
        return LocalDateTime.ofInstant(Micros.instant(micros), ZoneOffset.UTC);
    }
}
