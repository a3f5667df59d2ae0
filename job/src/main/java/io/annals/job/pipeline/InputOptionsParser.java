package io.annals.job.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.connectors.formats.value.TimeReader;
import java.nio.charset.Charset;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Reads the settings that say how a table's input is read. */
public final class InputOptionsParser {
    public static final List<String> CSV = List.of("delimiter", "decimal", "encoding", "null-literal");
    public static final List<String> DEBEZIUM = List.of(
            "time.precision.mode", "decimal.handling.mode", "binary.handling.mode", "unavailable.value.placeholder");

    private InputOptionsParser() {}

    static InputOptions parse(Function<String, YamlValue> settings, List<InputOptions.Column> columns, long openEnd) {
        InputOptions.Partial partial = settings.apply("partial-updates")
                .choice(List.of(InputOptions.Partial.ABSENT, InputOptions.Partial.NULL_OR_ABSENT));
        YamlValue until = settings.apply("until");
        if (until.isSet() && partial != null) {
            until.problem("'until' does not go with 'partial-updates'. Keep one.");
        }
        YamlValue time = settings.apply("time");
        if (time.text("").startsWith("$") && !time.text("").equals(InputOptions.KAFKA_TIMESTAMP)) {
            time.problem("time cannot be '" + time.text() + "'. Did you mean '" + InputOptions.KAFKA_TIMESTAMP + "'?");
        }
        YamlValue sequence = settings.apply("sequence");
        sequence.texts().stream()
                .flatMap(field -> InputOptions.columnOf(columns, field).stream())
                .filter(column -> !ColumnTypes.stored(column.type()).isPrimitiveType())
                .forEach(column ->
                        sequence.problem(column.name() + " is nested, and has no order. Name a field inside it."));
        InputOptions.Format format = settings.apply("format").choice(InputOptions.Format.JSON);
        if (format.isDebezium() && !sequence.texts().stream().allMatch(field -> field.startsWith("source."))) {
            sequence.problem("Debezium's deletes have only the key, so a field of the row cannot order them. Remove"
                    + " 'sequence' to go by the log, or name fields such as source.lsn.");
        }
        return new InputOptions(
                format,
                List.copyOf(columns),
                time.text(),
                sequence.texts(),
                until.text(),
                deleteWhen(settings.apply("delete-when")),
                requireNonNullElse(partial, InputOptions.Partial.OFF),
                times(settings),
                csv(settings.apply("csv").section("csv", CSV)),
                debezium(settings.apply("debezium").section("debezium", DEBEZIUM)),
                settings.apply("max-future").parse(TableParser::duration, TableParser.A_DURATION),
                openEnd);
    }

    private static Map<String, Set<String>> deleteWhen(YamlValue setting) {
        Map<String, Set<String>> marks = new LinkedHashMap<>();
        for (YamlValue field : setting.entries()) {
            if (field.items().isEmpty() || !field.items().stream().allMatch(YamlValue::isSet)) {
                field.problem("delete-when needs the values of " + field.name() + " that mark a delete, such as [D].");
            }
            marks.put(field.name(), Set.copyOf(field.texts()));
        }
        return marks;
    }

    private static InputOptions.Times times(Function<String, YamlValue> settings) {
        ZoneId zone = settings.apply("time-zone").parse(ZoneId::of, "a time zone such as UTC or Europe/Oslo.");
        String pattern = settings.apply("time-format")
                .parse(
                        InputOptionsParser::pattern,
                        "a pattern that gives a whole date, such as dd/MM/yyyy[ HH:mm]. Letter case matters: yyyy is the year, MM the month, dd the day, HH the hour of 24, and mm the minute.");
        return new InputOptions.Times(
                requireNonNullElse(zone, ZoneOffset.UTC),
                settings.apply("time-unit").choice(List.of(InputOptions.Unit.values())),
                pattern);
    }

    /** A pattern must read back what it writes. YYYY, DD and mm, in place of yyyy, dd and MM, do not. */
    private static String pattern(String text) {
        ZonedDateTime sample = ZonedDateTime.parse("2024-12-30T15:04:00Z");
        String written = DateTimeFormatter.ofPattern(text, Locale.ENGLISH).format(sample);
        Instant read = new TimeReader(new InputOptions.Times(ZoneOffset.UTC, null, text)).instant(written);
        if (!read.truncatedTo(ChronoUnit.DAYS).equals(sample.toInstant().truncatedTo(ChronoUnit.DAYS))) {
            throw new IllegalArgumentException("It loses the date");
        }
        return text;
    }

    private static InputOptions.Csv csv(Function<String, YamlValue> csv) {
        Character delimiter = csv.apply("delimiter")
                .parse(text -> oneOf(text.replaceAll("^(tab|\\\\t)$", "\t"), "[^\"\r\n]"), "one character, or tab.");
        Character decimal = csv.apply("decimal").parse(text -> oneOf(text, "[.,]"), "\".\" or \",\".");
        Charset encoding = csv.apply("encoding").parse(Charset::forName, "an encoding such as UTF-8 or windows-1252.");
        return new InputOptions.Csv(
                delimiter,
                requireNonNullElse(decimal, '.'),
                requireNonNullElse(encoding, UTF_8).name(),
                csv.apply("null-literal").written());
    }

    private static Character oneOf(String text, String allowed) {
        if (text.length() != 1 || !text.matches(allowed)) {
            throw new IllegalArgumentException("Not allowed");
        }
        return text.charAt(0);
    }

    private static InputOptions.Debezium debezium(Function<String, YamlValue> settings) {
        InputOptions.Debezium defaults = InputOptions.Debezium.DEFAULTS;
        YamlValue placeholder = settings.apply("unavailable.value.placeholder");
        if (!placeholder.text("P").matches("hex:(\\p{XDigit}{2})+|(?!hex:).+")) {
            placeholder.problem("the placeholder is some text, or 'hex:' and pairs of hex digits.");
        }
        return new InputOptions.Debezium(
                settings.apply("time.precision.mode").choice(defaults.timeMode()),
                settings.apply("decimal.handling.mode").choice(defaults.decimalMode()),
                settings.apply("binary.handling.mode").choice(defaults.binaryMode()),
                placeholder.text(defaults.placeholder()));
    }
}
