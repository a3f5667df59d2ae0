package io.annals.connectors.formats.value;

import static java.util.stream.Collectors.joining;

import io.annals.core.row.ColumnSource;
import io.annals.core.row.Names;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;

/** Flink SQL types, and the Iceberg types that store them. */
public final class ColumnTypes {
    private static final int MICROS = 6;

    private ColumnTypes() {}

    /** Parses a type. Throws {@link IllegalArgumentException} with a message for users. */
    public static LogicalType parse(String text) {
        LogicalType type;
        try {
            type = LogicalTypeParser.parse(text, ColumnTypes.class.getClassLoader());
        } catch (RuntimeException e) {
            throw new IllegalArgumentException(notAType(text), e);
        }
        stored(type);
        return type;
    }

    /** The struct of the columns, with fresh ids. Every field is optional: decoding enforces NOT NULL. */
    public static StructType stored(List<Column> columns) {
        AtomicInteger ids = new AtomicInteger();
        List<NestedField> fields = new ArrayList<>();
        for (Column column : columns) {
            Type type = column.maskKey() == null ? stored(column.type()) : Types.StringType.get();
            fields.add(new ColumnSource(column.name(), column.maskKey()).column(column.name(), type));
        }
        return TypeUtil.assignFreshIds(StructType.of(fields), ids::incrementAndGet)
                .asStructType();
    }

    public static Type stored(LogicalType type) {
        List<LogicalType> inner = type.is(LogicalTypeRoot.UNRESOLVED) ? List.of() : type.getChildren();
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> Types.BooleanType.get();
            case TINYINT, SMALLINT, INTEGER -> Types.IntegerType.get();
            case BIGINT -> Types.LongType.get();
            case FLOAT -> Types.FloatType.get();
            case DOUBLE -> Types.DoubleType.get();
            case DECIMAL ->
                Types.DecimalType.of(LogicalTypeChecks.getPrecision(type), LogicalTypeChecks.getScale(type));
            case CHAR, VARCHAR -> Types.StringType.get();
            case BINARY -> Types.FixedType.ofLength(LogicalTypeChecks.getLength(type));
            case VARBINARY -> Types.BinaryType.get();
            case DATE -> Types.DateType.get();
            case TIME_WITHOUT_TIME_ZONE -> {
                if (isNanos(type)) {
                    throw new IllegalArgumentException("Iceberg keeps times of day to the microsecond. Use TIME(6).");
                }
                yield Types.TimeType.get();
            }
            case TIMESTAMP_WITHOUT_TIME_ZONE ->
                isNanos(type) ? Types.TimestampNanoType.withoutZone() : Types.TimestampType.withoutZone();
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                isNanos(type) ? Types.TimestampNanoType.withZone() : Types.TimestampType.withZone();
            case TIMESTAMP_WITH_TIME_ZONE ->
                throw new IllegalArgumentException("Iceberg stores instants without their zone. Use TIMESTAMP_LTZ(6).");
            case ARRAY -> Types.ListType.ofOptional(0, stored(inner.get(0)));
            case MAP -> Types.MapType.ofOptional(0, 0, stored(inner.get(0)), stored(inner.get(1)));
            case MULTISET -> Types.MapType.ofOptional(0, 0, stored(inner.get(0)), Types.IntegerType.get());
            case ROW -> struct((RowType) type);
            default ->
                throw new IllegalArgumentException(
                        notAType(type.asSummaryString().replace("`", "")));
        };
    }

    /** The text of a row's type, given that of each field's. */
    public static String row(Map<String, String> fields) {
        return fields.entrySet().stream()
                .map(field -> "`" + field.getKey().replace("`", "``") + "` " + field.getValue())
                .collect(joining(", ", "ROW<", ">"));
    }

    /** The text of the type that holds such decimals. */
    public static String decimal(int precision, int scale) {
        return precision > 38 || scale > precision ? "STRING" : "DECIMAL(" + precision + ", " + scale + ")";
    }

    /** Whether Iceberg can store the type only in a table of format 3. */
    public static boolean needsFormat3(LogicalType type) {
        return LogicalTypeChecks.hasNested(type, part -> part.is(LogicalTypeFamily.TIMESTAMP) && isNanos(part));
    }

    /** Whether Iceberg lets a column of the type identify rows. */
    public static boolean canBeKey(LogicalType type) {
        return stored(type).isPrimitiveType() && !type.isAnyOf(LogicalTypeRoot.FLOAT, LogicalTypeRoot.DOUBLE);
    }

    private static Type struct(RowType row) {
        Set<String> names = new HashSet<>();
        if (row.getFieldCount() == 0
                || !row.getFieldNames().stream().map(Names::fold).allMatch(names::add)) {
            throw new IllegalArgumentException("A ROW needs fields, with names that differ by more than letter case.");
        }
        return StructType.of(row.getFields().stream()
                .map(field -> NestedField.optional(0, field.getName(), stored(field.getType())))
                .toList());
    }

    private static boolean isNanos(LogicalType type) {
        return LogicalTypeChecks.getPrecision(type) > MICROS;
    }

    private static String notAType(String text) {
        boolean cutAtComma = text.matches(".*(\\([^)]*|<[^>]*)");
        return "'" + text + "' is not a Flink SQL type that Annals can store. "
                + (cutAtComma
                        ? "Inside { }, put a type that has a comma in quotes."
                        : "Use one such as STRING, BIGINT, DECIMAL(10, 2), DATE, TIMESTAMP_LTZ(6) or ARRAY<INT>.");
    }

    /** A type as a message names it: "an INT". */
    public static String describe(LogicalType type) {
        String name = type.copy(true).asSummaryString();
        return ("AI".indexOf(name.charAt(0)) < 0 ? "a " : "an ") + name;
    }
}
