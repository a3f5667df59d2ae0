package io.annals.connectors.files.xlsx;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.record.CsvOptions;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.UnreadableValue;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A cell as a sheet stores it. Its value is what was entered or worked out, not what its format displays.
 *
 * @param type the standard's letters for the kind of value, such as n for a number
 * @param stored the value's text, or null if the cell has no element for one
 */
record XlsxCell(String type, NumberFormat format, @Nullable String stored, boolean formula) {
    /** Parsing a number takes time by the square of its length. */
    private static final int MAX_NUMBER_LENGTH = 1000;

    private static final Pattern ERROR = Pattern.compile("#(N/A|[A-Z_/0]+[!?])");
    private static final Pattern ESCAPE = Pattern.compile("_x(\\p{XDigit}{4})_");

    /** A date, a time or both, with no offset. A fraction of more than nine digits is noise of binary fractions. */
    private static final Pattern LOCAL_TIME = Pattern.compile(
            "(?<date>\\d{4}-\\d\\d-\\d\\d)?T?(?:(?<time>\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,9})?)?)(?<noise>(?<=\\.\\d{9})\\d+)?)?");

    /** Reads the element {@code c} that has just started. */
    static XlsxCell read(XmlPart xml, XlsxBook book) throws IOException {
        String type = requireNonNullElse(xml.attribute("t"), "n");
        NumberFormat format = book.format(Integer.parseInt(requireNonNullElse(xml.attribute("s"), "0")));
        String stored = null;
        boolean formula = false;
        for (int cell = xml.depth(); xml.nextChild(cell); ) {
            switch (xml.name()) {
                case "f" -> formula = true;
                case "v" -> stored = xml.text();
                case "is" -> {
                    stored = XlsxBook.richText(xml);
                    type = "inlineStr";
                }
                default -> {}
            }
        }
        return type.equals("s") && stored != null && !stored.isBlank()
                ? new XlsxCell("str", format, book.sharedText(Integer.parseInt(stored.strip())), formula)
                : new XlsxCell(type, format, stored, formula);
    }

    /** Null for a cell that is empty or means null, and an {@link UnreadableValue} for one that has no value to give. */
    @Nullable
    Object value(XlsxBook book, CsvOptions settings) throws IOException {
        try {
            Object value = parse(book, settings);
            boolean meansNull = value != null && !(value instanceof Boolean) && settings.meansNull(value.toString());
            return meansNull ? null : value;
        } catch (BadRecordException e) {
            return new UnreadableValue(e);
        }
    }

    private @Nullable Object parse(XlsxBook book, CsvOptions settings) throws IOException {
        if (stored != null && isError(stored)) {
            if (!settings.meansNull(stored)) {
                throw BadRecordException.mayMeanNull(stored, "is a formula's error");
            }
            return null;
        } else if (stored != null && (type.equals("str") || type.equals("inlineStr"))) {
            Matcher codes = ESCAPE.matcher(stored);
            return codes.replaceAll(
                    code -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 16))));
        }
        String text = stored == null ? "" : stored.strip();
        // A library that cannot work formulas out leaves their values empty or, as XlsxWriter does, writes 0.
        if ((text.isEmpty() && (formula || type.equals("e")))
                || (formula && text.equals("0") && type.equals("n") && book.awaitsCalculation())) {
            throw new BadRecordException(
                    "has no saved value. Open the workbook in a spreadsheet program, recalculate all its formulas (in LibreOffice, with Recalculate Hard), and save it again.");
        } else if (text.isEmpty()) {
            return null;
        }
        return switch (type) {
            case "n" -> format.read(number(text), book.countsFrom1904());
            case "d" -> time(text);
            case "b" ->
                switch (text) {
                    case "1", "true" -> true;
                    case "0", "false" -> false;
                    default -> throw notA("Boolean", text);
                };
            default -> throw new IOException("a cell has the unknown type " + type);
        };
    }

    /** Some programs save a formula's error as its text. */
    private boolean isError(String value) {
        return type.equals("e")
                ? !value.isBlank()
                : formula && ERROR.matcher(value).matches();
    }

    private static BigDecimal number(String text) {
        if (text.length() > MAX_NUMBER_LENGTH) {
            throw notA("number", text);
        }
        try {
            return new BigDecimal(text);
        } catch (NumberFormatException e) {
            throw notA("number", text);
        }
    }

    /** A time with an offset, or in any other form, stays text, which its column reads as it reads a CSV file's. */
    private Object time(String text) {
        Matcher iso = LOCAL_TIME.matcher(text);
        if (!iso.matches() || text.equals("T")) {
            return text;
        }
        String date = iso.group("date");
        try {
            LocalDateTime time = LocalDateTime.of(
                    date == null ? LocalDate.EPOCH : LocalDate.parse(date),
                    LocalTime.parse(requireNonNullElse(iso.group("time"), "00:00")));
            if (iso.group("noise") != null) {
                time = time.plus(500, ChronoUnit.MICROS).truncatedTo(ChronoUnit.MILLIS);
            }
            // Some programs write a time of day on the day from which spreadsheets count.
            boolean noDay = date == null || (format.kind() == NumberFormat.Kind.TIME && date.startsWith("1899-12-3"));
            return noDay ? time.toLocalTime() : format.read(time);
        } catch (DateTimeParseException e) {
            throw notA("date or time", text);
        }
    }

    private static BadRecordException notA(String kind, String text) {
        return BadRecordException.of(text, "is not the " + kind + " that its cell's type says", "Enter it again.");
    }
}
