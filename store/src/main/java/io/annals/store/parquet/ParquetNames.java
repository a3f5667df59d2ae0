package io.annals.store.parquet;

import io.annals.core.schema.AvroNames;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Keeps fields apart to which Iceberg would give one name in a Parquet file, such as {@code 1} and {@code _1}. Readers
 * find a file's fields by their ids, so the names there only have to differ.
 */
final class ParquetNames {
    private ParquetNames() {}

    static Schema distinct(Schema schema) {
        return new Schema(distinct(schema.asStruct()).asStructType().fields());
    }

    private static Type distinct(Type type) {
        if (type instanceof Types.ListType list) {
            Type element = distinct(list.elementType());
            return list.isElementOptional()
                    ? Types.ListType.ofOptional(list.elementId(), element)
                    : Types.ListType.ofRequired(list.elementId(), element);
        } else if (type instanceof Types.MapType map) {
            Type key = distinct(map.keyType());
            Type value = distinct(map.valueType());
            return map.isValueOptional()
                    ? Types.MapType.ofOptional(map.keyId(), map.valueId(), key, value)
                    : Types.MapType.ofRequired(map.keyId(), map.valueId(), key, value);
        }
        return type instanceof Types.StructType struct ? Types.StructType.of(distinct(struct.fields())) : type;
    }

    /** A name that needs no change is kept, since table properties and readers without ids go by it. */
    private static List<NestedField> distinct(List<NestedField> fields) {
        Set<String> taken = new HashSet<>();
        fields.forEach(field -> taken.add(field.name()));
        List<NestedField> renamed = new ArrayList<>();
        for (NestedField field : fields) {
            String name = AvroNames.of(field.name());
            while (!name.equals(field.name()) && !taken.add(name)) {
                name += "_";
            }
            renamed.add(NestedField.from(field)
                    .withName(name)
                    .ofType(distinct(field.type()))
                    .build());
        }
        return renamed;
    }
}
