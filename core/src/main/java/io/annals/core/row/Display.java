package io.annals.core.row;

import io.annals.core.Json;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Values as users read them. */
public final class Display {
    private Display() {}

    /** A stored value as JSON has it: null, a boolean, a number, a string, a list or a map. */
    public static @Nullable Object of(Type type, @Nullable Object value) {
        if (value == null) {
            return null;
        }
        return switch (type.typeId()) {
            case DATE -> LocalDate.ofEpochDay((Integer) value).toString();
            case TIME -> DateTimeFormatter.ISO_LOCAL_TIME.format(DateTimeUtil.timeFromMicros((Long) value));
            case TIMESTAMP -> time(Micros.instant((Long) value), ((Types.TimestampType) type).shouldAdjustToUTC());
            case TIMESTAMP_NANO ->
                time(Instant.EPOCH.plusNanos((Long) value), ((Types.TimestampNanoType) type).shouldAdjustToUTC());
            case BINARY, FIXED -> Base64.getEncoder().encodeToString(ByteBuffers.toByteArray((ByteBuffer) value));
            case STRUCT -> struct(type.asStructType(), (StructLike) value);
            case LIST -> list(type.asListType().elementType(), (Collection<?>) value);
            case MAP -> map(type.asMapType(), (Map<?, ?>) value);
            default -> value;
        };
    }

    public static Map<String, @Nullable Object> struct(StructType type, StructLike struct) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        for (NestedField field : type.fields()) {
            fields.put(field.name(), of(field.type(), struct.get(fields.size(), Object.class)));
        }
        return fields;
    }

    public static @Nullable String time(long micros) {
        return micros == Micros.NONE ? null : Micros.instant(micros).toString();
    }

    /** What {@link #of} returned, as one piece of text. */
    public static String text(@Nullable Object shown) {
        if (shown instanceof BigDecimal decimal) {
            return decimal.toPlainString();
        }
        return shown instanceof Map || shown instanceof List ? Json.write(shown) : String.valueOf(shown);
    }

    public static String time(Instant instant, boolean zoned) {
        String text = instant.toString();
        return zoned ? text : text.substring(0, text.length() - 1);
    }

    private static List<?> list(Type elementType, Collection<?> list) {
        return list.stream().map(element -> of(elementType, element)).toList();
    }

    private static Map<String, @Nullable Object> map(Types.MapType type, Map<?, ?> map) {
        Map<String, @Nullable Object> shown = new LinkedHashMap<>();
        map.forEach((key, value) -> shown.put(text(of(type.keyType(), key)), of(type.valueType(), value)));
        return shown;
    }
}
