package io.annals.core.schema;

import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.jspecify.annotations.Nullable;

/** The type that one column needs for values of two types. */
public final class Widening {
    private static final int MAX_DIGITS = 38;
    private static final int DIGITS_OF_INT = 10;
    private static final int DIGITS_OF_LONG = 19;

    private Widening() {}

    /**
     * The type in which a column's primitive type and that of new values meet, or null if there is none. Integers and decimals meet
     * in a decimal, and an INT and a floating-point number in a DOUBLE. Between BIGINT and DOUBLE the column stays as it is, and
     * takes the values that it holds exactly.
     */
    static @Nullable Type meet(Type stored, Type wanted) {
        if (!stored.isPrimitiveType() || !wanted.isPrimitiveType()) {
            return null;
        } else if (isAlike(stored, wanted)) {
            return TypeUtil.isPromotionAllowed(stored, wanted.asPrimitiveType()) ? wanted : stored;
        }
        Types.DecimalType one = asDecimal(stored);
        Types.DecimalType other = asDecimal(wanted);
        if (one != null && other != null) {
            int scale = Math.max(one.scale(), other.scale());
            int whole = Math.max(one.precision() - one.scale(), other.precision() - other.scale());
            return Types.DecimalType.of(Math.min(MAX_DIGITS, whole + scale), scale);
        } else if (isInteger(stored) ? isFloating(wanted) : isFloating(stored) && isInteger(wanted)) {
            return stored.typeId() == Type.TypeID.LONG ? stored : Types.DoubleType.get();
        }
        return null;
    }

    /** Whether equal values of two types have equal cells, and Iceberg can widen one type into the other. Any two rows are alike. */
    public static boolean isAlike(Type one, Type other) {
        if (one.isPrimitiveType() && other.isPrimitiveType()) {
            return TypeUtil.isPromotionAllowed(one, other.asPrimitiveType())
                    || TypeUtil.isPromotionAllowed(other, one.asPrimitiveType());
        } else if (one instanceof Types.ListType list && other instanceof Types.ListType second) {
            return isAlike(list.elementType(), second.elementType());
        } else if (one instanceof Types.MapType map && other instanceof Types.MapType second) {
            return map.keyType().toString().equals(second.keyType().toString())
                    && isAlike(map.valueType(), second.valueType());
        }
        return one.isStructType() && other.isStructType();
    }

    /** The part of a widening that Iceberg can do without rewriting a file: the wider type, but with each stored type that must be converted. */
    public static Type inPlace(Type stored, Type wider) {
        if (stored instanceof StructType before && wider instanceof StructType after) {
            return StructType.of(after.fields().stream()
                    .map(field -> before.field(field.name()) == null
                            ? field
                            : NestedField.from(field)
                                    .ofType(inPlace(before.fieldType(field.name()), field.type()))
                                    .build())
                    .toList());
        } else if (stored instanceof Types.ListType before && wider instanceof Types.ListType after) {
            return Types.ListType.ofOptional(after.elementId(), inPlace(before.elementType(), after.elementType()));
        } else if (stored instanceof Types.MapType before && wider instanceof Types.MapType after) {
            return Types.MapType.ofOptional(
                    after.keyId(), after.valueId(), after.keyType(), inPlace(before.valueType(), after.valueType()));
        }
        return isAlike(stored, wider) ? wider : stored;
    }

    /** A stored type, with its names and field ids, in which each primitive type is that of the wider one at the same path. */
    public static Type retyped(Type stored, Type wider) {
        if (stored instanceof StructType before && wider instanceof StructType after) {
            return StructType.of(before.fields().stream()
                    .map(field -> after.field(field.name()) == null
                            ? field
                            : NestedField.from(field)
                                    .ofType(retyped(field.type(), after.fieldType(field.name())))
                                    .build())
                    .toList());
        } else if (stored instanceof Types.ListType before && wider instanceof Types.ListType after) {
            return before.isElementOptional()
                    ? Types.ListType.ofOptional(before.elementId(), retyped(before.elementType(), after.elementType()))
                    : stored;
        } else if (stored instanceof Types.MapType before && wider instanceof Types.MapType after) {
            return Types.MapType.ofOptional(
                    before.keyId(), before.valueId(), before.keyType(), retyped(before.valueType(), after.valueType()));
        }
        return stored.isPrimitiveType() && wider.isPrimitiveType() ? wider : stored;
    }

    static boolean isFloating(Type type) {
        return type.typeId() == Type.TypeID.FLOAT || type.typeId() == Type.TypeID.DOUBLE;
    }

    private static boolean isInteger(Type type) {
        return type.typeId() == Type.TypeID.INTEGER || type.typeId() == Type.TypeID.LONG;
    }

    private static Types.@Nullable DecimalType asDecimal(Type type) {
        return switch (type.typeId()) {
            case INTEGER -> Types.DecimalType.of(DIGITS_OF_INT, 0);
            case LONG -> Types.DecimalType.of(DIGITS_OF_LONG, 0);
            case DECIMAL -> (Types.DecimalType) type;
            default -> null;
        };
    }
}
