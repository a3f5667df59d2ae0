package io.annals.core.schema;

import io.annals.core.row.ColumnSource;
import io.annals.core.row.Display;
import io.annals.core.row.Struct;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/** Turns a value of one of Iceberg's types into the equal value of another. Any value has an equal in text: the one that {@code show} prints. */
public final class Casts {
    private Casts() {}

    /** Throws {@link ArithmeticException} if the new type has no equal value. */
    public static @Nullable Object cast(Type from, Type to, @Nullable Object value) {
        if (value == null || (from.isPrimitiveType() && from.equals(to))) {
            return value;
        } else if (to.typeId() == Type.TypeID.STRING) {
            return Display.text(Display.of(from, value));
        } else if (from instanceof StructType before && to instanceof StructType after) {
            return struct(before, after, (StructLike) value);
        } else if (from instanceof Types.ListType before && to instanceof Types.ListType after) {
            return ((Collection<?>) value)
                    .stream()
                            .map(element -> cast(before.elementType(), after.elementType(), element))
                            .toList();
        } else if (from instanceof Types.MapType before && to instanceof Types.MapType after) {
            Map<Object, @Nullable Object> map = new LinkedHashMap<>();
            ((Map<?, ?>) value)
                    .forEach((key, inner) -> map.put(key, cast(before.valueType(), after.valueType(), inner)));
            return map;
        } else if (Widening.isFloating(from) && to.typeId() == Type.TypeID.DOUBLE) {
            return ((Number) value).doubleValue();
        }
        return number(exact(from, value), to);
    }

    /** As {@link #cast}, but null if the new type has no equal value. */
    public static @Nullable Object orNull(Type from, Type to, @Nullable Object value) {
        try {
            return cast(from, to, value);
        } catch (ArithmeticException e) {
            return null;
        }
    }

    /** A field takes the value of the one with its name or, where format 2 has made several for its source, of whichever has a value. */
    private static Struct struct(StructType from, StructType to, StructLike value) {
        Struct struct = new Struct(to.fields().size());
        for (int source = 0; source < from.fields().size(); source++) {
            NestedField field = from.fields().get(source);
            Object inner = value.get(source, Object.class);
            NestedField target = to.field(field.name()) != null
                    ? to.field(field.name())
                    : to.fields().stream()
                            .filter(ColumnSource.of(field)::isFieldOf)
                            .findFirst()
                            .orElse(null);
            if (inner != null && target != null) {
                struct.set(to.fields().indexOf(target), cast(field.type(), target.type(), inner));
            }
        }
        return struct;
    }

    private static BigDecimal exact(Type type, Object value) {
        try {
            return switch (type.typeId()) {
                case INTEGER, LONG -> BigDecimal.valueOf(((Number) value).longValue());
                case FLOAT, DOUBLE -> new BigDecimal(((Number) value).doubleValue());
                case DECIMAL -> (BigDecimal) value;
                case STRING -> new BigDecimal(value.toString());
                default -> throw new ArithmeticException("Not a number");
            };
        } catch (NumberFormatException e) {
            throw new ArithmeticException("Not a number");
        }
    }

    private static Object number(BigDecimal value, Type to) {
        if (to instanceof Types.DecimalType decimal
                && (value.signum() == 0
                        || (long) value.precision() - value.scale() <= decimal.precision() - decimal.scale())
                && value.stripTrailingZeros().scale() <= decimal.scale()) {
            return value.setScale(decimal.scale(), RoundingMode.UNNECESSARY);
        } else if (to.typeId() == Type.TypeID.DOUBLE
                && Double.isFinite(value.doubleValue())
                && new BigDecimal(value.doubleValue()).compareTo(value) == 0) {
            return value.doubleValue();
        } else if (to.typeId() == Type.TypeID.LONG) {
            return value.longValueExact();
        } else if (to.typeId() == Type.TypeID.INTEGER) {
            return value.intValueExact();
        }
        throw new ArithmeticException("No equal value");
    }
}
