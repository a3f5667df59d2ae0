package io.annals.connectors.files.parquet;

import io.annals.connectors.formats.json.JsonValues;
import io.annals.connectors.formats.value.Numeral;
import io.annals.connectors.formats.value.TextOrBytes;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.shaded.org.apache.parquet.example.data.Group;
import org.apache.iceberg.shaded.org.apache.parquet.schema.GroupType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.iceberg.shaded.org.apache.parquet.schema.Type;
import org.apache.iceberg.util.UUIDUtil;
import org.jspecify.annotations.Nullable;

/** Parquet's values as raw values, by their logical types. */
public final class ParquetValues {
    private static final long JULIAN_DAY_OF_1970 = 2_440_588;

    private ParquetValues() {}

    public static Map<String, @Nullable Object> record(Group group) {
        Map<String, @Nullable Object> record = new LinkedHashMap<>();
        for (int field = 0; field < group.getType().getFieldCount(); field++) {
            record.put(group.getType().getFieldName(field), field(group, field));
        }
        return record;
    }

    private static @Nullable Object field(Group group, int field) {
        int count = group.getFieldRepetitionCount(field);
        if (group.getType().getType(field).isRepetition(Type.Repetition.REPEATED)) {
            return IntStream.range(0, count)
                    .mapToObj(index -> value(group, field, index))
                    .toList();
        }
        return count == 0 ? null : value(group, field, 0);
    }

    private static Object value(Group group, int field, int index) {
        Type type = group.getType().getType(field);
        LogicalTypeAnnotation logical = type.getLogicalTypeAnnotation();
        if (!type.isPrimitive()) {
            Group inner = group.getGroup(field, index);
            return isList(type.asGroupType()) ? list(inner) : isMap(type.asGroupType()) ? map(inner) : record(inner);
        }
        return switch (type.asPrimitiveType().getPrimitiveTypeName()) {
            case BOOLEAN -> group.getBoolean(field, index);
            case FLOAT -> group.getFloat(field, index);
            case DOUBLE -> group.getDouble(field, index);
            case INT32 -> number(group.getInteger(field, index), logical);
            case INT64 -> number(group.getLong(field, index), logical);
            case INT96 ->
                legacyTimestamp(group.getInt96(field, index).toByteBuffer().order(ByteOrder.LITTLE_ENDIAN));
            case BINARY, FIXED_LEN_BYTE_ARRAY ->
                bytes(group.getBinary(field, index).getBytes(), logical);
        };
    }

    static boolean isList(GroupType type) {
        return type.getLogicalTypeAnnotation() instanceof LogicalTypeAnnotation.ListLogicalTypeAnnotation;
    }

    /** Older writers mark a map as they mark its pairs. One with keys alone is read as a record. */
    static boolean isMap(GroupType type) {
        LogicalTypeAnnotation logical = type.getLogicalTypeAnnotation();
        return (logical instanceof LogicalTypeAnnotation.MapLogicalTypeAnnotation
                        || logical instanceof LogicalTypeAnnotation.MapKeyValueTypeAnnotation)
                && type.getFieldCount() == 1
                && !type.getType(0).isPrimitive()
                && type.getType(0).asGroupType().getFieldCount() == 2;
    }

    /** Lists have three levels, or two from older writers, where the repeated field is the element itself. */
    static boolean isElement(Type repeated) {
        return repeated.isPrimitive()
                || repeated.asGroupType().getFieldCount() > 1
                || repeated.getName().matches("array|.*_tuple");
    }

    static boolean isText(@Nullable LogicalTypeAnnotation logical) {
        return logical instanceof LogicalTypeAnnotation.StringLogicalTypeAnnotation
                || logical instanceof LogicalTypeAnnotation.EnumLogicalTypeAnnotation
                || logical instanceof LogicalTypeAnnotation.JsonLogicalTypeAnnotation;
    }

    private static Object list(Group list) {
        boolean twoLevels = isElement(list.getType().getType(0));
        return IntStream.range(0, list.getFieldRepetitionCount(0))
                .mapToObj(index -> twoLevels ? value(list, 0, index) : field(list.getGroup(0, index), 0))
                .toList();
    }

    private static Object map(Group pairs) {
        Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
        for (int index = 0; index < pairs.getFieldRepetitionCount(0); index++) {
            map.put(field(pairs.getGroup(0, index), 0), field(pairs.getGroup(0, index), 1));
        }
        return map;
    }

    private static Object number(long value, @Nullable LogicalTypeAnnotation logical) {
        if (logical instanceof LogicalTypeAnnotation.DecimalLogicalTypeAnnotation decimal) {
            return BigDecimal.valueOf(value, decimal.getScale());
        } else if (logical instanceof LogicalTypeAnnotation.DateLogicalTypeAnnotation) {
            return LocalDate.ofEpochDay(value);
        } else if (logical instanceof LogicalTypeAnnotation.TimeLogicalTypeAnnotation time) {
            return LocalTime.MIDNIGHT.plus(
                    value, ChronoUnit.valueOf(time.getUnit().name()));
        } else if (logical instanceof LogicalTypeAnnotation.TimestampLogicalTypeAnnotation time) {
            Instant instant =
                    Instant.EPOCH.plus(value, ChronoUnit.valueOf(time.getUnit().name()));
            return time.isAdjustedToUTC() ? instant : LocalDateTime.ofInstant(instant, ZoneOffset.UTC);
        } else if (logical instanceof LogicalTypeAnnotation.IntLogicalTypeAnnotation whole && !whole.isSigned()) {
            return new Numeral(Long.toUnsignedString(whole.getBitWidth() < Long.SIZE ? value & 0xFFFFFFFFL : value));
        }
        return value;
    }

    private static Object bytes(byte[] value, @Nullable LogicalTypeAnnotation logical) {
        if (logical instanceof LogicalTypeAnnotation.DecimalLogicalTypeAnnotation decimal) {
            return new BigDecimal(new BigInteger(value), decimal.getScale());
        } else if (logical instanceof LogicalTypeAnnotation.UUIDLogicalTypeAnnotation) {
            return UUIDUtil.convert(value).toString();
        }
        if (logical != null && !isText(logical)) {
            return value;
        }
        // What is not UTF-8 stays bytes, which a text column rejects.
        String text = JsonValues.utf8(value, value.length).orElse(null);
        return text == null ? value : logical == null ? new TextOrBytes(text) : text;
    }

    private static Instant legacyTimestamp(ByteBuffer bytes) {
        long nanos = bytes.getLong();
        long days = bytes.getInt() - JULIAN_DAY_OF_1970;
        return Instant.EPOCH.plus(days, ChronoUnit.DAYS).plusNanos(nanos);
    }
}
