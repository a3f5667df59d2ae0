package io.annals.connectors.formats;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** The Flink SQL type that some raw values suggest. It errs on the wide side, since a type cannot be narrowed later. */
final class GuessedTypes {
    private static final Pattern WHOLE = Pattern.compile("-?(0|[1-9]\\d{0,17})");
    private static final Pattern DECIMAL = Pattern.compile("-?(0|[1-9]\\d{0,27})(\\.\\d{1,9})?");
    private static final Pattern DATE = Pattern.compile("\\d{4}-\\d\\d-\\d\\d");
    private static final Pattern TIME =
            Pattern.compile(DATE + "|" + DATE + "[T ]\\d\\d:\\d\\d(:\\d\\d(\\.\\d{1,6})?)?");
    private static final Pattern INSTANT = Pattern.compile("(" + TIME + ")(Z|[-+]\\d\\d(:?\\d\\d)?)?");

    private GuessedTypes() {}

    static String of(List<?> values) {
        if (values.isEmpty()) {
            return "STRING";
        } else if (values.stream().allMatch(Map.class::isInstance)) {
            Sample inner = new Sample();
            values.forEach(value -> inner.addRow((Map<?, ?>) value));
            Map<String, String> types = new LinkedHashMap<>();
            inner.fields().forEach((name, field) -> types.put(name, field.type()));
            return types.isEmpty() ? "MAP<STRING, STRING>" : SchemaTypes.row(types);
        } else if (values.stream().allMatch(List.class::isInstance)) {
            return "ARRAY<"
                    + of(values.stream()
                            .flatMap(list -> ((List<?>) list).stream())
                            .filter(Objects::nonNull)
                            .toList()) + ">";
        }
        Predicate<Pattern> all = pattern -> values.stream()
                .allMatch(value -> pattern.matcher(value.toString()).matches());
        boolean numbers = values.stream().allMatch(value -> value instanceof Number || value instanceof Numeral);
        if (values.stream().allMatch(value -> value.toString().matches("(?i)true|false"))) {
            return "BOOLEAN";
        } else if (numbers) {
            return all.test(WHOLE) ? "BIGINT" : all.test(DECIMAL) ? "DECIMAL(38, 9)" : "DOUBLE";
        }
        return all.test(DATE)
                ? "DATE"
                : all.test(TIME) ? "TIMESTAMP(6)" : all.test(INSTANT) ? "TIMESTAMP_LTZ(6)" : "STRING";
    }
}
