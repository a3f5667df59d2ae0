package io.annals.connectors.formats.registry;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.annals.connectors.formats.debezium.ConnectSchema;
import io.annals.connectors.formats.debezium.DebeziumValues;
import io.annals.connectors.formats.json.JsonValues;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.SchemaTypes;
import io.annals.connectors.formats.record.WriterSchema;
import io.annals.core.Json;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.util.ByteBuffers;

/**
 * Reads JSON that names a JSON Schema. The schema gives the fields' types, and undoes Kafka Connect's encodings. It is
 * not enforced, since the columns check all that is stored.
 */
final class JsonSchema implements RegisteredSchema {
    private static final int MAX_DEPTH = 8;
    private static final Comparator<JsonNode> BY_INDEX =
            Comparator.comparingInt(node -> node.path("connect.index").asInt());
    private static final Map<String, Object> TEXT = Map.of("type", "string");
    private static final Map<String, String> BY_FORMAT =
            Map.of("date-time", "io.debezium.time.ZonedTimestamp", "date", "io.debezium.time.IsoDate");

    /** The schema with the fields that one record has beyond it, which count as text. */
    private record Open(JsonSchema declared, List<String> further) implements WriterSchema {
        @Override
        public Map<String, String> types(SchemaTypes wanted, boolean event) {
            Map<String, String> types = new LinkedHashMap<>(wanted.fields(declared.connect));
            further.forEach(name -> types.put(name, "STRING"));
            return types;
        }
    }

    /** A part of a schema, and the document in which its references start. */
    private record Part(JsonNode document, JsonNode node) {
        Part inner(JsonNode other) {
            return new Part(document, other);
        }
    }

    private final Map<String, JsonNode> references = new HashMap<>();
    private final ConnectSchema connectValues;

    /** The schema in Connect's form. */
    private final Map<String, Object> connect;

    private final Set<String> names;

    JsonSchema(SchemaRegistry.Texts texts, DebeziumValues debezium) {
        texts.references()
                .forEach(reference -> references.put(reference.name(), Json.read(reference.text(), JsonNode.class)));
        JsonNode root = Json.read(texts.text(), JsonNode.class);
        connect = connect(new Part(root, root), List.of());
        connectValues = new ConnectSchema(connect, debezium);
        names = SchemaTypes.PROPOSED.fields(connect).keySet();
    }

    @Override
    public Payloads.Datum read(ByteBuffer afterId, ByteBuffer body) {
        Object value = connectValues.apply(JsonValues.parse(ByteBuffers.toByteArray(body)));
        Stream<String> given =
                value instanceof Map<?, ?> row ? row.keySet().stream().map(String::valueOf) : Stream.empty();
        List<String> further = given.filter(name -> !names.contains(name)).toList();
        return new Payloads.Datum(value, new Open(this, further));
    }

    /** What has no one type, or contains itself, is text. */
    private Map<String, Object> connect(Part given, List<JsonNode> above) {
        Part part = resolved(given, 0);
        JsonNode node = part.node;
        if (above.size() > MAX_DEPTH || above.contains(node)) {
            return TEXT;
        }
        List<JsonNode> path = Stream.concat(above.stream(), Stream.of(node)).toList();
        List<Map<String, Object>> fields = fields(part, path);
        Map<String, Object> schema = new HashMap<>(
                fields.isEmpty() ? withoutFields(part, path) : Map.of("type", "struct", "fields", fields));
        String title = node.path("title").asText();
        schema.put("name", BY_FORMAT.getOrDefault(node.path("format").asText(), title));
        Map<String, String> parameters = new HashMap<>();
        node.path("connect.parameters").forEachEntry((name, value) -> parameters.put(name, value.asText()));
        schema.put("parameters", parameters);
        return schema;
    }

    /** The Connect type of a part that has no properties. */
    private Map<String, Object> withoutFields(Part part, List<JsonNode> path) {
        JsonNode given = part.node.path("type");
        List<String> types = (given.isArray() ? given.valueStream() : Stream.of(given))
                .map(JsonNode::asText)
                .filter(type -> !type.equals("null"))
                .toList();
        String type = part.node.path("connect.type").asText(types.size() == 1 ? types.get(0) : "string");
        Part values = part.inner(part.node.path("additionalProperties"));
        return switch (type) {
            case "array" -> Map.of("type", type, "items", connect(part.inner(part.node.path("items")), path));
            case "object", "map" ->
                values.node.isObject() ? Map.of("type", "map", "keys", TEXT, "values", connect(values, path)) : TEXT;
            case "integer" -> Map.of("type", "int64");
            case "number" -> Map.of("type", "float64");
            default -> Map.of("type", type);
        };
    }

    private List<Map<String, Object>> fields(Part object, List<JsonNode> path) {
        Map<String, Map<String, Object>> fields = new LinkedHashMap<>();
        Stream<Part> bases = object.node.path("allOf").valueStream().map(each -> resolved(object.inner(each), 0));
        for (Part part : Stream.concat(bases, Stream.of(object)).toList()) {
            Stream<Map.Entry<String, JsonNode>> given =
                    part.node.path("properties").propertyStream();
            given.sorted(Map.Entry.comparingByValue(BY_INDEX)).forEach(property -> {
                Map<String, Object> field = new HashMap<>(connect(part.inner(property.getValue()), path));
                field.put("field", property.getKey());
                fields.put(property.getKey(), field);
            });
        }
        return List.copyOf(fields.values());
    }

    /** Follows references, and choices between null and one other type. */
    private Part resolved(Part part, int steps) {
        List<JsonNode> choices = Stream.of("oneOf", "anyOf")
                .flatMap(name -> part.node.path(name).valueStream())
                .filter(choice -> !choice.path("type").asText().equals("null"))
                .toList();
        if (steps > MAX_DEPTH) {
            return part.inner(MissingNode.getInstance());
        } else if (part.node.has("$ref")) {
            String[] target = part.node.get("$ref").asText().split("#", 2);
            JsonNode document =
                    target[0].isEmpty() ? part.document : references.getOrDefault(target[0], MissingNode.getInstance());
            String pointer = target.length == 2 ? target[1] : "";
            JsonNode node = pointer.matches("(/.*)?") ? document.at(pointer) : MissingNode.getInstance();
            return resolved(new Part(document, node), steps + 1);
        }
        return choices.size() == 1 ? resolved(part.inner(choices.get(0)), steps + 1) : part;
    }
}
