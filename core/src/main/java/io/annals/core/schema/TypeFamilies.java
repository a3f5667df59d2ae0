package io.annals.core.schema;

import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Types that Iceberg can widen into one another form a family. A field has one column for each family that it comes in. */
public final class TypeFamilies {
    private TypeFamilies() {}

    /** The part of a type that cannot widen, as it stands in a column's name. These names are stored. */
    public static String of(Type type) {
        return switch (type.typeId()) {
            case INTEGER, LONG -> "integer";
            case FLOAT, DOUBLE -> "float";
            case DECIMAL -> "decimal_" + ((Types.DecimalType) type).scale();
            case STRUCT -> "row";
            case LIST -> "array_" + of(type.asListType().elementType());
            case MAP ->
                "map_" + plainName(type.asMapType().keyType()) + "_"
                        + of(type.asMapType().valueType());
            default -> plainName(type);
        };
    }

    public static boolean same(Type one, Type other) {
        return of(one).equals(of(other));
    }

    private static String plainName(Type type) {
        return type.isPrimitiveType() ? type.toString().replaceAll("\\W+", "_").replaceAll("_$", "") : of(type);
    }
}
