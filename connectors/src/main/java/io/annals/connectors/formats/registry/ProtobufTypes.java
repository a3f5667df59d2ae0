package io.annals.connectors.formats.registry;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import io.annals.connectors.formats.record.SchemaTypes;
import io.annals.connectors.formats.record.WriterSchema;
import io.annals.connectors.formats.value.ColumnTypes;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The column types that hold what {@link ProtobufValues} gives for a message. */
record ProtobufTypes(Descriptor message) implements WriterSchema {
    private static final int MAX_DEPTH = 8;

    @Override
    public Map<String, String> types(SchemaTypes wanted, boolean event) {
        return fields(message, wanted, List.of(message));
    }

    private static Map<String, String> fields(Descriptor type, SchemaTypes wanted, List<Descriptor> path) {
        Map<String, String> fields = new LinkedHashMap<>();
        type.getFields().stream()
                .sorted(Comparator.comparingInt(FieldDescriptor::getNumber))
                .forEach(field -> fields.put(field.getName(), field(field, wanted, path)));
        return fields;
    }

    private static String field(FieldDescriptor field, SchemaTypes wanted, List<Descriptor> path) {
        if (field.isMapField()) {
            return "MAP<STRING, " + single(field.getMessageType().findFieldByNumber(2), wanted, path) + ">";
        }
        return field.isRepeated() ? "ARRAY<" + single(field, wanted, path) + ">" : single(field, wanted, path);
    }

    private static String single(FieldDescriptor field, SchemaTypes wanted, List<Descriptor> path) {
        return switch (field.getType()) {
            case BOOL -> "BOOLEAN";
            case INT32, SINT32, SFIXED32 -> "INT";
            case INT64, SINT64, SFIXED64, UINT32, FIXED32 -> "BIGINT";
            case UINT64, FIXED64 -> "DECIMAL(20, 0)";
            case FLOAT -> "FLOAT";
            case DOUBLE -> "DOUBLE";
            case BYTES -> "BYTES";
            case MESSAGE -> nested(field.getMessageType(), wanted, path);
            default -> "STRING";
        };
    }

    /** A message that contains itself, or nothing, is the text of its JSON. */
    private static String nested(Descriptor type, SchemaTypes wanted, List<Descriptor> path) {
        if (ProtobufValues.WRAPPER.matcher(type.getFullName()).matches()) {
            return single(type.findFieldByNumber(1), wanted, path);
        }
        return switch (type.getFullName()) {
            case "google.protobuf.Timestamp" -> "TIMESTAMP_LTZ(6)";
            case "google.protobuf.Duration" -> "DECIMAL(28, 9)";
            case "google.protobuf.Struct", "google.protobuf.ListValue", "google.protobuf.Value" -> "STRING";
            case "google.type.Date" -> "DATE";
            case "google.type.TimeOfDay" -> "TIME(6)";
            case "confluent.type.Decimal" -> wanted == SchemaTypes.LOSSLESS ? "STRING" : "DECIMAL(38, 9)";
            default -> {
                boolean asText = path.size() > MAX_DEPTH
                        || path.contains(type)
                        || type.getFields().isEmpty();
                List<Descriptor> longer =
                        Stream.concat(path.stream(), Stream.of(type)).toList();
                yield asText ? "STRING" : ColumnTypes.row(fields(type, wanted, longer));
            }
        };
    }
}
