package io.annals.job.query;

import io.annals.core.row.Micros;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.stream.Stream;

/** The periods into which a chart divides time, in UTC. Times are in microseconds. */
public enum CalendarUnit {
    SECOND(ChronoUnit.SECONDS, "uuuu-MM-dd'T'HH:mm:ss'Z'"),
    MINUTE(ChronoUnit.MINUTES, "uuuu-MM-dd'T'HH:mm'Z'"),
    HOUR(ChronoUnit.HOURS, "uuuu-MM-dd'T'HH:mm'Z'"),
    DAY(ChronoUnit.DAYS, "uuuu-MM-dd"),
    MONTH(ChronoUnit.MONTHS, "uuuu-MM"),
    YEAR(ChronoUnit.YEARS, "uuuu");

    private final ChronoUnit length;
    private final DateTimeFormatter label;

    CalendarUnit(ChronoUnit length, String label) {
        this.length = length;
        this.label = new DateTimeFormatterBuilder()
                .appendPattern(label)
                .parseDefaulting(ChronoField.MONTH_OF_YEAR, 1)
                .parseDefaulting(ChronoField.DAY_OF_MONTH, 1)
                .parseDefaulting(ChronoField.HOUR_OF_DAY, 0)
                .toFormatter(Locale.ROOT)
                .withResolverStyle(ResolverStyle.STRICT);
    }

    /** The shortest unit of which fewer than so many lie between two times, or else the year. */
    public static CalendarUnit shortest(long from, long to, int limit) {
        return Stream.of(values())
                .filter(unit -> unit.between(from, to) < limit)
                .findFirst()
                .orElse(YEAR);
    }

    public long between(long from, long to) {
        return length.between(local(from), local(to));
    }

    /** The start of the period that a time is in. */
    public long start(long time) {
        LocalDateTime local = local(time);
        return micros(
                switch (this) {
                    case YEAR -> local.toLocalDate().withDayOfYear(1).atStartOfDay();
                    case MONTH -> local.toLocalDate().withDayOfMonth(1).atStartOfDay();
                    default -> local.truncatedTo(length);
                });
    }

    public long plus(long time, long periods) {
        return micros(local(time).plus(periods, length));
    }

    /** The name of the period that starts at a time, such as {@code 2024-01}. */
    public String label(long start) {
        return label.format(local(start));
    }

    /** The start of the period that has a {@link #label}. Throws {@link java.time.DateTimeException} if none has. */
    long parse(String text) {
        return start(micros(LocalDateTime.parse(text, label)));
    }

    private static LocalDateTime local(long micros) {
        return LocalDateTime.ofInstant(Micros.instant(micros), ZoneOffset.UTC);
    }

    private static long micros(LocalDateTime time) {
        return Micros.of(time.toInstant(ZoneOffset.UTC));
    }
}
