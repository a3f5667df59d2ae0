package io.annals.connectors.formats.value;

import io.annals.core.row.Display;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.StructuredType;
import org.apache.flink.table.types.logical.utils.LogicalTypeDuplicator;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/** The values of Flink's rows, as raw values and as users read them. */
public final class FlinkValues {
    private FlinkValues() {}

    /** The type with rows in place of POJOs and records, and whose values take the classes that are known here. */
    public static DataType plain(DataType type) {
        return TypeConversions.fromLogicalToDataType(type.getLogicalType().accept(new LogicalTypeDuplicator() {
            @Override
            public LogicalType visit(StructuredType object) {
                List<RowType.RowField> fields = object.getAttributes().stream()
                        .map(field -> new RowType.RowField(
                                field.getName(), field.getType().accept(this)))
                        .toList();
                return new RowType(object.isNullable(), fields);
            }
        }));
    }

    /** As {@link Converters} take them. */
    public static @Nullable Object raw(@Nullable Object value) {
        return convert(value, UnaryOperator.identity(), FlinkValues::rawPlain);
    }

    private static Object rawPlain(Object plain) {
        boolean narrow = plain instanceof Integer || plain instanceof Short || plain instanceof Byte;
        return narrow ? (Object) ((Number) plain).longValue() : plain;
    }

    /** As {@link Display#of} gives them. */
    public static @Nullable Object shown(@Nullable Object value) {
        return convert(value, Display::text, FlinkValues::shownPlain);
    }

    private static Object shownPlain(Object plain) {
        if (plain instanceof LocalDateTime local) {
            return Display.time(local.toInstant(ZoneOffset.UTC), false);
        } else if (plain instanceof LocalTime time) {
            return DateTimeFormatter.ISO_LOCAL_TIME.format(time);
        } else if (plain instanceof byte[] bytes) {
            return Base64.getEncoder().encodeToString(bytes);
        }
        return plain instanceof Number || plain instanceof Boolean ? plain : plain.toString();
    }

    private static @Nullable Object convert(
            @Nullable Object value, UnaryOperator<@Nullable Object> keys, UnaryOperator<Object> plain) {
        Map<@Nullable Object, @Nullable Object> fields = new LinkedHashMap<>();
        if (value instanceof Row row) {
            row.getFieldNames(true).forEach(name -> fields.put(name, convert(row.getField(name), keys, plain)));
            return fields;
        } else if (value instanceof Map<?, ?> map) {
            map.forEach((key, inner) -> fields.put(keys.apply(convert(key, keys, plain)), convert(inner, keys, plain)));
            return fields;
        } else if (value != null && value.getClass().isArray() && !(value instanceof byte[])) {
            return IntStream.range(0, java.lang.reflect.Array.getLength(value))
                    .mapToObj(index -> convert(java.lang.reflect.Array.get(value, index), keys, plain))
                    .toList();
        }
        return value == null ? null : plain.apply(value);
    }
}
