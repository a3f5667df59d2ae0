package io.annals.connectors.formats.debezium;

import io.annals.connectors.formats.record.Converters;
import io.annals.connectors.formats.record.SchemaTypes;
import io.annals.connectors.formats.value.RecordMap;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A schema as Kafka Connect's JSON converter writes it, reduced to the parts that change what a value means. */
public final class ConnectSchema {
    private final DebeziumValues debezium;

    private record Field(String name, ConnectSchema schema) {}

    /** Of a struct's fields, just those that need anything done. */
    private final List<Field> fields = new ArrayList<>();

    private final @Nullable ConnectSchema keys;
    private final @Nullable ConnectSchema values;
    private final @Nullable ConnectSchema items;
    private final @Nullable UnaryOperator<Object> decoding;

    public ConnectSchema(@Nullable Object given, DebeziumValues debezium) {
        this.debezium = debezium;
        Map<?, ?> schema = given instanceof Map<?, ?> map ? map : Map.of();
        SchemaTypes.connectFields(schema).forEach(field -> {
            ConnectSchema inner = new ConnectSchema(field, debezium);
            if (field.get("field") instanceof String name && !inner.isPlain()) {
                fields.add(new Field(name.intern(), inner));
            }
        });
        boolean isMap = schema.containsKey("values");
        keys = isMap ? new ConnectSchema(schema.get("keys"), debezium) : null;
        values = isMap ? new ConnectSchema(schema.get("values"), debezium) : null;
        items = schema.containsKey("items") ? new ConnectSchema(schema.get("items"), debezium) : null;
        decoding = schema.get("name") instanceof String name && SchemaTypes.isLogical(name)
                ? debezium.logical(name, schema.get("parameters") instanceof Map<?, ?> map ? map : Map.of())
                : "bytes".equals(schema.get("type")) ? raw -> Converters.base64(raw, Base64.getDecoder()) : null;
    }

    /** A raw value as this schema means it. */
    public @Nullable Object apply(@Nullable Object raw) {
        if (raw == null || debezium.isPlaceholder(raw)) {
            return raw;
        }
        Object value = raw;
        if (keys != null && values != null && (raw instanceof Map || raw instanceof List)) {
            // Connect writes a map whose keys are not text as a list of pairs.
            Map<@Nullable Object, @Nullable Object> applied = new LinkedHashMap<>();
            Converters.pairs(raw)
                    .forEach(pair -> applied.put(keys.apply(pair.getKey()), values.apply(pair.getValue())));
            value = applied;
        } else if (raw instanceof RecordMap struct) {
            RecordMap applied = struct;
            for (Field field : fields) {
                applied = applied.with(field.name, field.schema::apply);
            }
            value = applied;
        } else if (!fields.isEmpty() && raw instanceof Map<?, ?> struct) {
            Map<Object, @Nullable Object> applied = new LinkedHashMap<>(struct);
            fields.forEach(field -> applied.computeIfPresent(field.name, (any, inner) -> field.schema.apply(inner)));
            value = applied;
        } else if (items != null && raw instanceof List<?> list) {
            value = list.stream().map(items::apply).toList();
        }
        return decoding == null ? value : decoding.apply(value);
    }

    private boolean isPlain() {
        return fields.isEmpty() && values == null && (items == null || items.isPlain()) && decoding == null;
    }
}
