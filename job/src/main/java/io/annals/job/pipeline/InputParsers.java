package io.annals.job.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.record.CsvOptions;
import io.annals.connectors.formats.record.DebeziumOptions;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.connectors.formats.value.Expression;
import io.annals.connectors.formats.value.TimeOptions;
import io.annals.connectors.formats.value.TimeReader;
import java.nio.charset.Charset;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.TypeUtil;

/** Parses the values of the settings that say how input is read, each by itself. */
public final class InputParsers {
    public static final List<String> COLUMN = List.of("type", "from", "expr", "was", "optional", "null-if-missing");
    public static final List<String> CSV = List.of(
            "delimiter", "decimal", "encoding", "null-literal", "header", "footer", "last-row", "fill-short-rows");
    public static final List<String> DEBEZIUM = List.of(
            "time.precision.mode", "decimal.handling.mode", "binary.handling.mode", "unavailable.value.placeholder");
    public static final Set<String> RESERVED_COLUMNS =
            Set.of("_file", "_pos", "_deleted", "_spec_id", "_partition", "_row_id", "_last_updated_sequence_number");

    private InputParsers() {}

    static boolean isAuto(YamlValue columns) {
        return columns.isScalar() && "auto".equalsIgnoreCase(columns.text());
    }

    static List<Column> columns(YamlValue value) {
        Map<String, String> formerNames = formerNames(value);
        List<Column> columns = new ArrayList<>();
        for (YamlValue column : isAuto(value) ? List.<YamlValue>of() : value.entries()) {
            String name = column.name();
            Function<String, YamlValue> parts = column.isMap() ? column.section("a column", COLUMN) : null;
            YamlValue typeName = parts == null ? column : parts.apply("type");
            if (!typeName.isSet()) {
                column.problem("the column '" + name + "' needs a type, such as STRING.");
            }
            LogicalType type = requireNonNullElse(typeName.parse(ColumnTypes::parse, null), new BigIntType());
            if (name.isBlank() || RESERVED_COLUMNS.contains(name) || name.contains(".")) {
                column.problem("'" + name + "' cannot be a column's name. Choose another, and name the field with"
                        + " 'from', as in city: {type: STRING, from: address.city}.");
            } else if (columns.stream().map(Column::name).anyMatch(other -> differOnlyInCase(name, other))) {
                column.problem("'" + name + "' differs from another column only in letter case. Rename one.");
            } else if (hasAmbiguousPaths(type)) {
                column.problem(
                        "Iceberg would give two fields inside '" + name + "' one name, since one has a dot in it."
                                + " Give that field a column of its own, with 'from'.");
            } else {
                List<String> fields =
                        parts == null ? List.of() : parts.apply("from").texts();
                Column.Use use = parts == null ? Column.Use.DECLARED : use(parts);
                List<String> usual = Stream.concat(Stream.of(name), Stream.ofNullable(formerNames.get(name)))
                        .toList();
                // What an expression reads is settled once all columns are known.
                String expr = parts == null ? null : ExpressionParser.text(parts.apply("expr"));
                columns.add(new Column(
                        name,
                        type,
                        fields.isEmpty() ? usual : fields,
                        use,
                        null,
                        expr == null ? null : new Expression(expr, "", expr, List.of())));
            }
        }
        return columns;
    }

    /** The former name of each column that has {@code was}. */
    static Map<String, String> formerNames(YamlValue value) {
        Map<String, String> formerNames = new TreeMap<>();
        List<YamlValue> columns = isAuto(value) ? List.of() : value.entries();
        for (YamlValue column : columns) {
            YamlValue was = column.isMap() ? column.section("a column", COLUMN).apply("was") : null;
            String former = was == null ? null : was.text();
            if (former == null || former.equals(column.name())) {
                continue;
            } else if (formerNames.containsValue(former)
                    || columns.stream()
                            .anyMatch(other ->
                                    !other.name().equals(column.name()) && former.equalsIgnoreCase(other.name()))) {
                requireNonNull(was)
                        .problem(
                                "'was' names " + former
                                        + ", which another column has too. To use a name again, first migrate without that column, and then remove 'was'.");
            }
            formerNames.put(column.name(), former);
        }
        return formerNames;
    }

    private static Column.Use use(Function<String, YamlValue> parts) {
        boolean optional = parts.apply("optional").isTrue();
        YamlValue nullIfMissing = parts.apply("null-if-missing");
        if (optional && nullIfMissing.isTrue()) {
            nullIfMissing.problem("'optional' keeps the value from before where the field is missing, and"
                    + " 'null-if-missing' makes it null. Keep one.");
        }
        return optional
                ? Column.Use.OPTIONAL
                : nullIfMissing.isTrue() ? Column.Use.NULL_IF_MISSING : Column.Use.DECLARED;
    }

    /** Iceberg compares names in both of these ways, which disagree on a few letters, such as İ. */
    private static boolean differOnlyInCase(String one, String other) {
        return one.equalsIgnoreCase(other) || one.toLowerCase(Locale.ROOT).equals(other.toLowerCase(Locale.ROOT));
    }

    /** Iceberg finds an inner field by its dotted path, so {@code ROW<`a.b` INT, a ROW<b INT>>} has a.b twice. */
    private static boolean hasAmbiguousPaths(LogicalType type) {
        try {
            TypeUtil.indexByName(ColumnTypes.stored(List.of(new Column("column", type, "column"))));
            return false;
        } catch (ValidationException e) {
            return true;
        }
    }

    static Optional<String> timeField(YamlValue value) {
        if (value.text("").startsWith("$") && !value.text("").equals(InputOptions.KAFKA_TIMESTAMP)) {
            value.problem(
                    "time cannot be '" + value.text() + "'. Did you mean '" + InputOptions.KAFKA_TIMESTAMP + "'?");
        }
        return Optional.ofNullable(value.text());
    }

    /** Sorted, since the order must not change a fingerprint. */
    static Map<String, Set<String>> marks(YamlValue value) {
        Map<String, Set<String>> marks = new TreeMap<>();
        for (YamlValue field : value.entries()) {
            if (field.items().isEmpty() || !field.items().stream().allMatch(YamlValue::isSet)) {
                field.problem(
                        value.name() + " needs the values of " + field.name() + " that mark such a record, as in [D].");
            }
            marks.put(field.name(), new TreeSet<>(field.texts()));
        }
        return marks;
    }

    static InputOptions.Partial partial(YamlValue value) {
        return requireNonNullElse(
                value.choice(List.of(InputOptions.Partial.ABSENT, InputOptions.Partial.NULL_OR_ABSENT)),
                InputOptions.Partial.OFF);
    }

    static ZoneId zone(YamlValue value) {
        return requireNonNullElse(value.parse(ZoneId::of, "a time zone such as UTC or Europe/Oslo."), ZoneOffset.UTC);
    }

    static Optional<String> timeFormat(YamlValue value) {
        return Optional.ofNullable(value.parse(
                InputParsers::pattern,
                "a pattern that gives a whole date, such as dd/MM/yyyy[ HH:mm]. Letter case matters: yyyy is the"
                        + " year, MM the month, dd the day, HH the hour of 24, and mm the minute."));
    }

    static CsvOptions csv(YamlValue value) {
        Function<String, YamlValue> csv = value.section("csv", CSV);
        Character delimiter = csv.apply("delimiter")
                .parse(text -> oneOf(text.replaceAll("^(tab|\\\\t)$", "\t"), "[^\"\r\n]"), "one character, or tab.");
        Character decimal = csv.apply("decimal").parse(text -> oneOf(text, "[.,]"), "\".\" or \",\".");
        Charset encoding = csv.apply("encoding").parse(Charset::forName, "an encoding such as UTF-8 or windows-1252.");
        YamlValue literal = csv.apply("null-literal");
        List<String> nulls = (literal.isSet() ? literal.items() : List.of(literal))
                .stream().map(YamlValue::written).filter(Objects::nonNull).toList();
        List<String> header = csv.apply("header").items().stream()
                .map(name -> requireNonNullElse(name.written(), ""))
                .toList();
        if (header.size() == 1 && header.get(0).matches("(?i)true|false|none|no")) {
            csv.apply("header")
                    .problem(
                            "csv.header gives the names for files that have no header, as in [id, name]. A header that is there is found by itself.");
        }
        List<String> footers = csv.apply("footer").texts().stream()
                .map(String::strip)
                .filter(start -> !start.isEmpty())
                .toList();
        if (!csv.apply("last-row").text("data").equalsIgnoreCase("data")) {
            csv.apply("last-row")
                    .problem(
                            "csv.last-row can only be 'data'. To leave a last row out, set csv.footer to how it starts.");
        }
        return new CsvOptions(
                delimiter,
                requireNonNullElse(decimal, '.'),
                requireNonNullElse(encoding, UTF_8).name(),
                nulls.isEmpty() ? null : nulls.get(0),
                nulls.size() > 1 ? List.copyOf(nulls.subList(1, nulls.size())) : null,
                header.isEmpty() ? null : header,
                footers.isEmpty() ? null : footers.get(0),
                footers.size() > 1 ? List.copyOf(footers.subList(1, footers.size())) : null,
                csv.apply("last-row").isSet() ? true : null,
                csv.apply("fill-short-rows").isTrue() ? true : null);
    }

    /** The text in a map that has only one possible key, as in {@code xlsx: {sheet: Prices}}. */
    static Function<YamlValue, Optional<String>> textUnder(String key) {
        return value -> Optional.ofNullable(
                value.section(value.name(), List.of(key)).apply(key).text());
    }

    static Optional<Character> thousands(YamlValue value) {
        return Optional.ofNullable(value.parse(text -> oneOf(text, "[,. ']"), "\",\", \".\", \" \" or \"'\"."));
    }

    static DebeziumOptions debezium(YamlValue value) {
        Function<String, YamlValue> settings = value.section("debezium", DEBEZIUM);
        DebeziumOptions defaults = DebeziumOptions.DEFAULTS;
        YamlValue placeholder = settings.apply("unavailable.value.placeholder");
        if (!placeholder.text("P").matches("hex:(\\p{XDigit}{2})+|(?!hex:).+")) {
            placeholder.problem("the placeholder is some text, or 'hex:' and pairs of hex digits.");
        }
        return new DebeziumOptions(
                settings.apply("time.precision.mode").choice(defaults.timeMode()),
                settings.apply("decimal.handling.mode").choice(defaults.decimalMode()),
                settings.apply("binary.handling.mode").choice(defaults.binaryMode()),
                placeholder.text(defaults.placeholder()));
    }

    /** A pattern must read back what it writes. YYYY, DD and mm, in place of yyyy, dd and MM, do not. */
    private static String pattern(String text) {
        ZonedDateTime sample = ZonedDateTime.parse("2024-12-30T15:04:00Z");
        String written = DateTimeFormatter.ofPattern(text, Locale.ENGLISH).format(sample);
        Instant read = new TimeReader(new TimeOptions(ZoneOffset.UTC, null, text, TimeOptions.Precision.EXACT))
                .instant(written);
        if (!read.truncatedTo(ChronoUnit.DAYS).equals(sample.toInstant().truncatedTo(ChronoUnit.DAYS))) {
            throw new IllegalArgumentException("It loses the date");
        }
        return text;
    }

    private static Character oneOf(String text, String allowed) {
        if (text.length() != 1 || !text.matches(allowed)) {
            throw new IllegalArgumentException("Not allowed");
        }
        return text.charAt(0);
    }
}
