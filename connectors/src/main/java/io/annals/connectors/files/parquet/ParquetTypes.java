package io.annals.connectors.files.parquet;

import io.annals.connectors.formats.value.ColumnTypes;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.iceberg.shaded.org.apache.parquet.schema.GroupType;
import org.apache.iceberg.shaded.org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.iceberg.shaded.org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/** The Flink SQL types that hold what {@link ParquetValues} makes of a schema's values. */
public final class ParquetTypes {
    private ParquetTypes() {}

    /** Bytes that are not annotated may be text, so they are left to the values to tell. */
    public static Map<String, String> fields(GroupType group) {
        Map<String, String> types = new LinkedHashMap<>();
        group.getFields().stream()
                .filter(field -> !field.isPrimitive()
                        || field.getLogicalTypeAnnotation() != null
                        || field.asPrimitiveType().getPrimitiveTypeName() != PrimitiveTypeName.BINARY)
                .forEach(field -> types.put(field.getName(), field(field)));
        return types;
    }

    private static String field(Type field) {
        return field.isRepetition(Type.Repetition.REPEATED) ? "ARRAY<" + value(field) + ">" : value(field);
    }

    private static String value(Type type) {
        if (type.isPrimitive()) {
            return primitive(type.asPrimitiveType().getPrimitiveTypeName(), type.getLogicalTypeAnnotation());
        }
        GroupType group = type.asGroupType();
        if (ParquetValues.isList(group)) {
            Type repeated = group.getType(0);
            boolean twoLevels = ParquetValues.isElement(repeated);
            return "ARRAY<"
                    + (twoLevels
                            ? value(repeated)
                            : field(repeated.asGroupType().getType(0))) + ">";
        } else if (ParquetValues.isMap(group)) {
            GroupType pair = group.getType(0).asGroupType();
            return "MAP<" + field(pair.getType(0)) + ", " + field(pair.getType(1)) + ">";
        }
        Map<String, String> fields = new LinkedHashMap<>();
        group.getFields().forEach(field -> fields.put(field.getName(), field(field)));
        return ColumnTypes.row(fields);
    }

    private static String primitive(PrimitiveTypeName physical, @Nullable LogicalTypeAnnotation logical) {
        if (logical instanceof LogicalTypeAnnotation.DecimalLogicalTypeAnnotation decimal) {
            return ColumnTypes.decimal(decimal.getPrecision(), decimal.getScale());
        } else if (logical instanceof LogicalTypeAnnotation.UnknownLogicalTypeAnnotation) {
            return "NULL";
        } else if (logical instanceof LogicalTypeAnnotation.DateLogicalTypeAnnotation) {
            return "DATE";
        } else if (logical instanceof LogicalTypeAnnotation.TimeLogicalTypeAnnotation) {
            return "TIME(6)";
        } else if (logical instanceof LogicalTypeAnnotation.TimestampLogicalTypeAnnotation time) {
            return time.isAdjustedToUTC() ? "TIMESTAMP_LTZ(6)" : "TIMESTAMP(6)";
        } else if (logical instanceof LogicalTypeAnnotation.IntLogicalTypeAnnotation whole
                && !whole.isSigned()
                && whole.getBitWidth() >= Integer.SIZE) {
            return whole.getBitWidth() == Integer.SIZE ? "BIGINT" : "DECIMAL(20, 0)";
        } else if (logical instanceof LogicalTypeAnnotation.UUIDLogicalTypeAnnotation
                || ParquetValues.isText(logical)) {
            return "STRING";
        }
        return switch (physical) {
            case BOOLEAN, FLOAT, DOUBLE -> physical.name();
            case INT32 -> "INT";
            case INT64 -> "BIGINT";
            case INT96 -> "TIMESTAMP_LTZ(6)";
            case BINARY, FIXED_LEN_BYTE_ARRAY -> "BYTES";
        };
    }
}
