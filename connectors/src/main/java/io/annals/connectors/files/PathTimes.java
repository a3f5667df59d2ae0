package io.annals.connectors.files;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.annals.core.problem.UsageException;
import java.text.ParsePosition;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalQueries;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/** Finds the times of extracts in their files' paths. */
public final class PathTimes {
    private static final Pattern DATE =
            Pattern.compile("(?<!\\d)(\\d{4}-\\d\\d-\\d\\d)(?!\\d)([T_ -]\\d\\d[:.h-]?\\d\\d)?");

    private final String pattern;
    private final DateTimeFormatter format;

    /** A pattern with no month or no day stands for the first. */
    public PathTimes(String pattern) {
        this.pattern = pattern;
        String letters = pattern.replaceAll("'[^']*'", "");
        try {
            DateTimeFormatterBuilder builder = new DateTimeFormatterBuilder()
                    .parseCaseInsensitive()
                    .appendPattern(pattern)
                    .parseDefaulting(ChronoField.ERA, 1);
            if (!letters.matches(".*[dD].*")) {
                builder.parseDefaulting(ChronoField.DAY_OF_MONTH, 1).parseDefaulting(ChronoField.MONTH_OF_YEAR, 1);
            }
            format = builder.toFormatter(Locale.ENGLISH).withResolverStyle(ResolverStyle.STRICT);
        } catch (IllegalArgumentException e) {
            throw notAPattern();
        }
        if (!letters.matches(".*[yu].*")
                || (letters.contains("m") && !letters.matches(".*[Hhk].*"))
                || (letters.contains("h") && !letters.contains("a"))
                || letters.matches(".*M.*D.*|.*D.*M.*")) {
            throw notAPattern();
        }
    }

    /** The one time that a file's path has: an instant, or a local date and time. */
    public TemporalAccessor of(SourceFile file) {
        Set<TemporalAccessor> found = find(file.name());
        if (found.size() != 1) {
            String wayOut = found.isEmpty()
                    ? "Correct --time-in-path, or pick the files with a glob."
                    : "Add the text before the right one to --time-in-path, in single quotes.";
            throw new UsageException(file.name() + (found.isEmpty() ? " has no time" : " has several times")
                    + " of the form " + pattern + " in its path. " + wayOut);
        }
        return found.iterator().next();
    }

    /** The one ISO date in the file's own name. */
    public static LocalDate dateInName(SourceFile file) {
        try {
            return LocalDate.parse(
                    dates(file).map(date -> date.group(1)).distinct().collect(joining(" ")));
        } catch (DateTimeException e) {
            throw new UsageException(
                    file.name()
                            + " needs exactly one date such as 2024-01-31 in its name. Say how its path is dated with --time-in-path, or load it with --extract TIME.");
        }
    }

    /** Whether what looks like a time of day follows that date. */
    public static boolean hasTimeOfDay(SourceFile file) {
        return dates(file).anyMatch(date -> date.group(2) != null);
    }

    private static Stream<MatchResult> dates(SourceFile file) {
        return DATE.matcher(file.name().substring(file.name().lastIndexOf('/') + 1))
                .results();
    }

    /** A match neither starts nor ends inside a number. */
    private Set<TemporalAccessor> find(String path) {
        Set<TemporalAccessor> found = new HashSet<>();
        for (int start = 0; start < path.length(); start++) {
            ParsePosition position = new ParsePosition(start);
            if (!splitsNumber(path, start)
                    && format.toFormat().parseObject(path, position) instanceof TemporalAccessor parsed
                    && !splitsNumber(path, position.getIndex())
                    && parsed.query(TemporalQueries.localDate()) != null) {
                LocalTime time = requireNonNullElse(parsed.query(TemporalQueries.localTime()), LocalTime.MIDNIGHT);
                boolean zoned = parsed.isSupported(ChronoField.INSTANT_SECONDS);
                found.add(zoned ? Instant.from(parsed) : LocalDate.from(parsed).atTime(time));
                start = position.getIndex() - 1;
            }
        }
        return found;
    }

    private static boolean splitsNumber(String text, int at) {
        return at > 0 && at < text.length() && StringUtils.isNumeric(text.substring(at - 1, at + 1));
    }

    private UsageException notAPattern() {
        return new UsageException(
                "--time-in-path " + pattern
                        + " is not a pattern such as yyyyMMdd-HHmm. Letter case matters: yyyy is the year, MM the month, dd the day,"
                        + " HH the hour of 24, and mm the minute. Put other letters in single quotes, as in \"yyyy-MM-dd'T'HHmm\".");
    }
}
