package io.annals.connectors.formats.infer;

import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.connectors.formats.value.Numeral;
import io.annals.connectors.formats.value.TextOrBytes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The Flink SQL type that some raw values suggest. It errs on the wide side, since a type cannot be narrowed later. */
final class GuessedTypes {
    private static final Pattern WHOLE = Pattern.compile("-?(0|[1-9]\\d{0,17})");
    private static final Pattern DECIMAL = Pattern.compile("-?(0|[1-9]\\d{0,27})(\\.\\d{1,9})?");
    private static final Pattern DATE = Pattern.compile("\\d{4}-\\d\\d-\\d\\d");
    private static final Pattern TIME =
            Pattern.compile(DATE + "|" + DATE + "[T ]\\d\\d:\\d\\d(:\\d\\d(\\.\\d{1,9})?)?");
    private static final Pattern INSTANT = Pattern.compile("(" + TIME + ")(Z|[-+]\\d\\d(:?\\d\\d)?)?");

    private GuessedTypes() {}

    /** The first of a schema's type, if there is one, and some wider ones that the test accepts; or null if none is. */
    static @Nullable String fitting(@Nullable String declared, List<?> values, Predicate<String> fits) {
        boolean texts = !values.isEmpty() && values.stream().allMatch(String.class::isInstance);
        // Dates as people type them are too many for a pattern, so they are simply tried.
        Stream<String> guessed = Stream.of(values)
                .map(GuessedTypes::of)
                .flatMap(type -> texts && type.equals("STRING") ? Stream.of("DATE", type) : Stream.of(type));
        Stream<String> likely = Stream.concat(Stream.ofNullable(declared), guessed)
                .flatMap(type -> Stream.of(type, type.replaceAll("(TIMESTAMP\\w*)\\(6\\)", "$1(9)")));
        Stream<String> widest = Stream.of("STRING", "BYTES", "ARRAY<STRING>", "MAP<STRING, STRING>");
        return Stream.concat(likely, widest).filter(fits).findFirst().orElse(null);
    }

    private static String of(List<?> values) {
        if (values.isEmpty()) {
            return "STRING";
        } else if (values.stream().allMatch(Map.class::isInstance)) {
            Map<String, List<Object>> inner = new LinkedHashMap<>();
            values.forEach(value -> ((Map<?, ?>) value).forEach((name, field) -> {
                List<Object> seen = inner.computeIfAbsent(String.valueOf(name).strip(), any -> new ArrayList<>());
                Optional.ofNullable(field).ifPresent(seen::add);
            }));
            Map<String, String> types = new LinkedHashMap<>();
            inner.forEach((name, seen) -> types.put(name, of(seen)));
            return types.isEmpty() ? "MAP<STRING, STRING>" : ColumnTypes.row(types);
        } else if (values.stream().allMatch(List.class::isInstance)) {
            Stream<?> elements = values.stream().flatMap(list -> ((List<?>) list).stream());
            return "ARRAY<" + of(elements.filter(Objects::nonNull).toList()) + ">";
        } else if (values.stream().anyMatch(value -> value instanceof byte[] || isControlBytes(value))) {
            return "BYTES";
        } else if (values.stream().anyMatch(Duration.class::isInstance)) {
            return "BIGINT";
        }
        Predicate<Pattern> all = pattern -> values.stream()
                .allMatch(value -> pattern.matcher(value.toString()).matches());

        if (values.stream().allMatch(value -> value.toString().matches("(?i)true|false"))) {
            return "BOOLEAN";
        } else if (values.stream().allMatch(Numeral::isNumber)) {
            return all.test(WHOLE) ? "BIGINT" : all.test(DECIMAL) ? "DECIMAL(38, 9)" : "DOUBLE";
        }
        return all.test(DATE)
                ? "DATE"
                : all.test(TIME) ? "TIMESTAMP(6)" : all.test(INSTANT) ? "TIMESTAMP_LTZ(6)" : "STRING";
    }

    private static boolean isControlBytes(Object value) {
        return value instanceof TextOrBytes either && either.text().chars().anyMatch(each -> each < '\t');
    }
}
