package io.annals.connectors.files.xlsx;

import io.annals.connectors.formats.value.Numeral;
import io.annals.connectors.formats.value.TypedDates;
import java.math.BigDecimal;
import java.math.MathContext;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/**
 * What a cell's format says that its number is. A spreadsheet stores 2024-03-14 as 45365, and only the format tells the two apart.
 *
 * @param digits the width of a code such as 00000, by which a spreadsheet keeps the zeros of a postal code; otherwise 0
 */
record NumberFormat(Kind kind, int digits) {
    static final NumberFormat GENERAL = new NumberFormat(Kind.NUMBER, 0);

    /** A spreadsheet shows no more digits than these, and any further ones are noise of its binary fractions. */
    private static final MathContext SHOWN_DIGITS = new MathContext(15);

    /** Literal texts, padding, colours, conditions, locales, and the decimals of seconds. */
    private static final Pattern NO_CODE =
            Pattern.compile("\"[^\"]*\"|[\\\\_*].|\\[(?![hms]+])[^]]*]|general|(?<=s|s])[.,]0+");

    /** Between the first days of the two systems of dates. */
    private static final BigDecimal DAYS_TO_1904 = BigDecimal.valueOf(1462);

    enum Kind {
        NUMBER,
        /** A length of time, such as [h]:mm, whose hours go past 24. */
        ELAPSED,
        DATE,
        DATE_AND_TIME,
        TIME
    }

    static NumberFormat of(String format) {
        String code = NO_CODE.matcher(format.toLowerCase(Locale.ROOT)).replaceAll("");
        // Only the first section counts here, since a date's format may go on with one for other numbers.
        if (StringUtils.containsAny(StringUtils.substringBefore(code, ';'), "0#?")
                || !StringUtils.containsAny(code, "ydmhs")) {
            return new NumberFormat(Kind.NUMBER, StringUtils.containsOnly(code, '0') ? code.length() : 0);
        } else if (code.contains("[")) {
            return new NumberFormat(Kind.ELAPSED, 0);
        } else if (StringUtils.containsAny(code, "hs") && !StringUtils.containsAny(code, "yd")) {
            return new NumberFormat(Kind.TIME, 0);
        }
        return new NumberFormat(code.contains("h") ? Kind.DATE_AND_TIME : Kind.DATE, 0);
    }

    /** A format that a workbook names only by its number in ECMA-376. Those from 27 to 36, and from 50 on, are East Asian and Thai. */
    static NumberFormat builtIn(int id) {
        Kind kind = switch (id) {
            case 14, 15, 16, 17, 27, 28, 29, 30, 31, 34, 35, 36 -> Kind.DATE;
            case 50, 51, 52, 53, 54, 55, 56, 57, 58, 71, 72, 73, 74, 81 -> Kind.DATE;
            case 22, 77 -> Kind.DATE_AND_TIME;
            case 18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80 -> Kind.TIME;
            case 46, 79 -> Kind.ELAPSED;
            default -> Kind.NUMBER;
        };
        return new NumberFormat(kind, 0);
    }

    /** The date, time or {@link Numeral} that a cell's number stands for. */
    Object read(BigDecimal number, boolean countsFrom1904) {
        if (kind == Kind.TIME && number.signum() >= 0 && number.compareTo(BigDecimal.ONE) < 0) {
            return LocalTime.MIDNIGHT.plus(TypedDates.millis(number), ChronoUnit.MILLIS);
        } else if (kind != Kind.NUMBER && kind != Kind.ELAPSED) {
            return read(TypedDates.ofSpreadsheet(
                    countsFrom1904 ? number.add(DAYS_TO_1904, MathContext.DECIMAL128) : number));
        }
        BigDecimal shown = (number.scale() > 0 ? number.round(SHOWN_DIGITS) : number).stripTrailingZeros();
        String text = Math.abs(shown.scale()) > 50 ? shown.toString() : shown.toPlainString();
        return new Numeral(
                StringUtils.isNumeric(text) ? StringUtils.leftPad(text, digits, '0') : text, kind == Kind.ELAPSED);
    }

    /** Midnight is just a date, unless the format shows a time. */
    Object read(LocalDateTime time) {
        boolean showsTime = kind == Kind.DATE_AND_TIME || kind == Kind.TIME;
        return !showsTime && time.toLocalTime().equals(LocalTime.MIDNIGHT) ? time.toLocalDate() : time;
    }
}
