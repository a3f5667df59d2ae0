package io.annals.connectors.formats.value;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Dates as people type them, and as spreadsheets count them. */
public final class TypedDates {
    private static final LocalDateTime DAY_ZERO = LocalDateTime.parse("1899-12-30T00:00");

    /** Spreadsheets disagree about the days before March 1900, and have none after 9999. */
    private static final int FIRST_DAY = 61;

    private static final int LAST_DAY = 2_958_465;

    /** Forms that can mean only one thing. */
    static final List<DateTimeFormatter> WITH_NAMES =
            forms("d MMM uuuu", "d MMMM uuuu", "d-MMM-uuuu", "MMM d[,] uuuu", "MMMM d[,] uuuu");

    /** Forms in digits that can mean only one thing, unless a setting says that this input has an order of its own. */
    static final List<DateTimeFormatter> IN_DIGITS = forms("uuuu/M/d", "uuuu.M.d", "d.M.uuuu");

    private TypedDates() {}

    /** To the millisecond, which is all that a spreadsheet's number holds. */
    public static LocalDateTime ofSpreadsheet(BigDecimal days) {
        if (days.compareTo(BigDecimal.valueOf(FIRST_DAY)) < 0
                || days.compareTo(BigDecimal.valueOf(LAST_DAY + 1)) >= 0) {
            String problem = "is not a spreadsheet's day from March 1900 to 9999";
            throw BadRecordException.of(days, problem, "Write it as text, such as 1899-12-31.");
        }
        return DAY_ZERO.plus(millis(days), ChronoUnit.MILLIS);
    }

    public static long millis(BigDecimal days) {
        return Math.round(days.doubleValue() * Duration.ofDays(1).toMillis());
    }

    /** What would make a text readable that is no date in any known form. */
    static String advice(String text) {
        Matcher yearLast = Pattern.compile(
                        "(\\d\\d?)([/.-])(\\d\\d?)\\2(\\d{4}|\\d\\d)( \\d\\d?:\\d\\d(:\\d\\d)?( ?[AaPp][Mm])?)?")
                .matcher(text);
        if (yearLast.matches()) {
            String half = yearLast.group(7);
            String clock = half == null ? " H:mm[:ss]" : " h:mm[:ss]" + half.replaceAll("\\S+", "a");
            String rest = "y".repeat(yearLast.group(4).length()) + (yearLast.group(5) == null ? "" : clock);
            String day = "\"" + String.join(yearLast.group(2), "d", "M", rest) + "\"";
            String month = "\"" + String.join(yearLast.group(2), "M", "d", rest) + "\"";
            return "Say whether the day or the month comes first, with time-format: " + day + " or " + month + "."
                    + (rest.startsWith("yyyy") ? "" : " Either takes the year to be 2000 or later.");
        }
        if (text.matches("\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d(:\\d\\d(\\.\\d{1,9})?)?(Z|[-+]\\d\\d:\\d\\d)?")) {
            return "There is no such day, or no such time of day.";
        }
        return text.matches("\\d{4}-\\d\\d-\\d\\d")
                ? "There is no such day."
                : text.matches("\\d{4}-\\d\\d")
                        ? "It has no day. Declare a STRING."
                        : text.matches("(?s).*\\d.*")
                                ? "Write it as ISO 8601, or say how it is written with time-format, such as dd/MM/yyyy[ HH:mm]. If it is no date, declare a STRING."
                                : "Write a date there. If it means null in a CSV file, add it to csv.null-literal.";
    }

    /** What would make a number readable as a time, where no unit has been set. */
    static String adviceForNumber(String text) {
        return text.matches("[12]\\d{3}")
                ? "If it is a year alone, declare an INT or a STRING."
                : text.matches("\\d{5}(\\.\\d+)?")
                        ? "If it is a spreadsheet's day number, set 'time-unit: spreadsheet-days'."
                        : text.matches("(19|20)\\d\\d[01]\\d[0-3]\\d")
                                ? "If it is a date, set 'time-format: yyyyMMdd'."
                                : "Set time-unit to seconds, millis, micros or nanos.";
    }

    private static List<DateTimeFormatter> forms(String... dates) {
        return Stream.of(dates)
                .map(date -> new DateTimeFormatterBuilder()
                        .parseCaseInsensitive()
                        .appendPattern(date + "[ H:mm[:ss")
                        .appendFraction(ChronoField.NANO_OF_SECOND, 0, 9, true)
                        .appendPattern("]]")
                        .toFormatter(Locale.ENGLISH)
                        .withResolverStyle(ResolverStyle.STRICT))
                .toList();
    }
}
