package io.annals.core.row;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/**
 * Turns values, in Iceberg's internal representation, into cells and back. Equal values get equal bytes
 * (one NaN, one zero, maps sorted by key), plain values sort as their bytes do, and a type that Iceberg
 * may widen has the bytes of its wider form.
 */
public final class CellCodec {
    private CellCodec() {}

    public static void write(Type type, @Nullable Object value, RowBuilder out) {
        if (value == null) {
            out.addNull();
            return;
        }
        switch (type.typeId()) {
            case BOOLEAN -> out.add((Boolean) value ? 1 : 0);
            case INTEGER, LONG, DATE, TIME, TIMESTAMP, TIMESTAMP_NANO -> out.add(((Number) value).longValue());
            case FLOAT, DOUBLE -> out.add(sortable(Double.doubleToLongBits(((Number) value).doubleValue() + 0.0)));
            case DECIMAL -> out.add(((BigDecimal) value).unscaledValue());
            case STRING -> out.add(value.toString().getBytes(UTF_8));
            case BINARY, FIXED -> out.add(ByteBuffers.toByteArray((ByteBuffer) value));
            case STRUCT -> out.add(row(type.asStructType(), (StructLike) value));
            case LIST -> out.add(list(type.asListType(), (Collection<?>) value));
            case MAP -> out.add(map(type.asMapType(), (Map<?, ?>) value));
            default -> throw new IllegalArgumentException("Annals does not store " + type);
        }
    }

    /** The value under the cursor, or null if the cell holds none. */
    public static @Nullable Object read(Type type, Cells cell) {
        if (!cell.hasValue()) {
            return null;
        }
        return switch (type.typeId()) {
            case BOOLEAN -> Boolean.valueOf(number(cell) != 0);
            case INTEGER, DATE -> Integer.valueOf((int) number(cell));
            case LONG, TIME, TIMESTAMP, TIMESTAMP_NANO -> Long.valueOf(number(cell));
            case FLOAT -> Float.valueOf((float) Double.longBitsToDouble(sortable(number(cell))));
            case DOUBLE -> Double.valueOf(Double.longBitsToDouble(sortable(number(cell))));
            case DECIMAL -> decimal(cell, ((Types.DecimalType) type).scale());
            case STRING -> new String(cell.bytes, cell.start, cell.length(), UTF_8);
            case BINARY, FIXED -> ByteBuffer.wrap(cell.copy());
            case STRUCT -> struct(type.asStructType(), cell.inner());
            case LIST -> list(type.asListType(), cell.inner());
            case MAP -> map(type.asMapType(), cell.inner());
            default -> throw new IllegalArgumentException("Annals does not store " + type);
        };
    }

    public static byte[] row(StructType type, StructLike struct) {
        RowBuilder out = new RowBuilder();
        List<NestedField> fields = type.fields();
        for (int i = 0; i < fields.size(); i++) {
            write(fields.get(i).type(), struct.get(i, Object.class), out);
        }
        return out.build();
    }

    public static Struct struct(StructType type, Cells cells) {
        List<NestedField> fields = type.fields();
        Struct struct = new Struct(fields.size());
        for (int i = 0; i < fields.size(); i++) {
            cells.next();
            struct.set(i, read(fields.get(i).type(), cells));
        }
        return struct;
    }

    private static byte[] list(Types.ListType type, Collection<?> elements) {
        RowBuilder out = new RowBuilder();
        elements.forEach(element -> write(type.elementType(), element, out));
        return out.buildList();
    }

    private static List<@Nullable Object> list(Types.ListType type, Cells cells) {
        List<@Nullable Object> elements = new ArrayList<>();
        while (cells.hasNext()) {
            cells.next();
            elements.add(read(type.elementType(), cells));
        }
        return elements;
    }

    private static byte[] map(Types.MapType type, Map<?, ?> map) {
        RowBuilder out = new RowBuilder();
        List<byte[]> pairs = new ArrayList<>();
        map.forEach((key, value) -> {
            write(type.keyType(), key, out);
            write(type.valueType(), value, out);
            pairs.add(out.buildList());
        });
        pairs.sort(Comparator.comparing(pair -> Cells.at(pair, 0).copy(), Arrays::compareUnsigned));
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        pairs.forEach(all::writeBytes);
        return all.toByteArray();
    }

    private static Map<Object, @Nullable Object> map(Types.MapType type, Cells cells) {
        Map<Object, @Nullable Object> map = new LinkedHashMap<>();
        while (cells.hasNext()) {
            cells.next();
            Object key = requireNonNull(read(type.keyType(), cells));
            cells.next();
            map.put(key, read(type.valueType(), cells));
        }
        return map;
    }

    /** A value of any whole-number type, a boolean, or the digits of a decimal that fit a long. */
    public static long number(Cells cell) {
        long value = cell.bytes[cell.start] < 0 ? 0 : -1;
        for (int i = 1; i < cell.length(); i++) {
            value = (value << 8) | (cell.bytes[cell.start + i] & 0xFF);
        }
        return value;
    }

    /** Whether a value has the form of a whole number, whose first byte gives its sign and its length. Hardly any text has. */
    public static boolean isNumber(Cells cell) {
        int digits = cell.length() - 1;
        int first = digits < 0 ? 0 : cell.bytes[cell.start] & 0xFF;
        return digits <= Long.BYTES && (first == 0x80 + digits || first == 0x7F - digits);
    }

    private static BigDecimal decimal(Cells cell, int scale) {
        if (cell.length() <= Long.BYTES) {
            return BigDecimal.valueOf(number(cell), scale);
        }
        byte[] digits = cell.copy();
        digits[0] = (byte) (digits[0] < 0 ? 0 : -1);
        return new BigDecimal(new BigInteger(digits), scale);
    }

    /** Maps a double's bits to a long of the same order, and back. */
    private static long sortable(long bits) {
        return bits ^ ((bits >> 63) & Long.MAX_VALUE);
    }
}
