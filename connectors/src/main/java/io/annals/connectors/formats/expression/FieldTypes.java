package io.annals.connectors.formats.expression;

import io.annals.connectors.formats.value.Column;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.core.row.Names;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;

/** The types in which expressions get their fields. */
public final class FieldTypes {
    private FieldTypes() {}

    /** That of a record's schema, given as Flink SQL types by name, or else the input's own. Text that has subscripts is read as JSON. */
    public static LogicalType of(Column input, Map<String, String> schema) {
        return input.fields().stream()
                .flatMap(path -> schema.entrySet().stream()
                        .sorted(Comparator.comparing(field -> !field.getKey().equals(path)))
                        .filter(field -> Names.isWithin(path, field.getKey()))
                        .flatMap(field ->
                                parse(field.getValue()).flatMap(type -> inside(type, field.getKey(), path)).stream()))
                .findFirst()
                .filter(type ->
                        input.type().is(LogicalTypeFamily.PREDEFINED) || !type.is(LogicalTypeFamily.CHARACTER_STRING))
                .orElse(input.type());
    }

    /** The type at a dotted path, given that of the field which the path starts with. */
    public static Optional<LogicalType> inside(LogicalType type, String field, String path) {
        if (Names.isWithin(field, path)) {
            return Optional.of(type.copy(true));
        }
        return (type instanceof RowType row ? row.getFields() : List.<RowType.RowField>of())
                .stream()
                        .filter(inner -> Names.isWithin(path, field + "." + inner.getName()))
                        .findFirst()
                        .flatMap(inner -> inside(inner.getType(), field + "." + inner.getName(), path));
    }

    /** Empty for a type that Annals cannot store, such as that of a field which is always null. */
    private static Optional<LogicalType> parse(String type) {
        try {
            return Optional.of(ColumnTypes.parse(type));
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }
}
