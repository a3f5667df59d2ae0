package io.annals.connectors.formats.value;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.core.row.Micros;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/** Stored values as Flink's operators hold them. */
public final class RowDataValues {
    private RowDataValues() {}

    public static GenericRowData row(RowType type, StructLike struct) {
        GenericRowData row = new GenericRowData(type.getFieldCount());
        for (int field = 0; field < row.getArity(); field++) {
            row.setField(field, of(type.getTypeAt(field), struct.get(field, Object.class)));
        }
        return row;
    }

    public static @Nullable Object of(LogicalType type, @Nullable Object value) {
        if (value == null) {
            return null;
        }
        List<LogicalType> inner = type.getChildren();
        return switch (type.getTypeRoot()) {
            case TINYINT -> Byte.valueOf(((Integer) value).byteValue());
            case SMALLINT -> Short.valueOf(((Integer) value).shortValue());
            case CHAR, VARCHAR -> StringData.fromString((String) value);
            case BINARY, VARBINARY -> ByteBuffers.toByteArray((ByteBuffer) value);
            case DECIMAL ->
                DecimalData.fromBigDecimal(
                        (BigDecimal) value, LogicalTypeChecks.getPrecision(type), LogicalTypeChecks.getScale(type));
            case TIME_WITHOUT_TIME_ZONE -> Integer.valueOf((int) ((Long) value / 1000));
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                TimestampData.fromInstant(
                        ColumnTypes.needsFormat3(type)
                                ? Instant.EPOCH.plusNanos((Long) value)
                                : Micros.instant((Long) value));
            case ARRAY ->
                new GenericArrayData(((Collection<?>) value)
                        .stream().map(element -> of(inner.get(0), element)).toArray());
            case MAP -> map(inner.get(0), inner.get(1), (Map<?, ?>) value);
            case MULTISET -> map(inner.get(0), new IntType(), (Map<?, ?>) value);
            case ROW -> row((RowType) type, (StructLike) value);
            default -> value;
        };
    }

    /** Text in both of Flink's forms. Most functions need its bytes, and Java's own encoder is quicker than Flink's. */
    public static StringData withBytes(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        return new BinaryStringData(new MemorySegment[] {MemorySegmentFactory.wrap(bytes)}, 0, bytes.length, text);
    }

    private static GenericMapData map(LogicalType keys, LogicalType values, Map<?, ?> stored) {
        Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
        stored.forEach((key, value) -> map.put(of(keys, key), of(values, value)));
        return new GenericMapData(map);
    }
}
