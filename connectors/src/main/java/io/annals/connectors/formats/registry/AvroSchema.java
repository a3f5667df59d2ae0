package io.annals.connectors.formats.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import io.annals.connectors.formats.debezium.DebeziumValues;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.SchemaTypes;
import io.annals.connectors.formats.record.WriterSchema;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.FieldNames;
import io.annals.connectors.formats.value.Limits;
import io.annals.connectors.formats.value.RecordMap;
import io.annals.core.row.Micros;
import java.io.EOFException;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.avro.JsonProperties;
import org.apache.avro.LogicalTypes;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Reads Avro by its writer's schema. */
final class AvroSchema implements RegisteredSchema, WriterSchema {
    private final Schema root;
    private final DebeziumValues debezium;

    /** A record may be inside itself. */
    private final IdentityHashMap<Schema, Node> nodes = new IdentityHashMap<>();

    private final Node rootNode;
    private @Nullable BinaryDecoder decoder;

    /** The values that the record being read may still have. A damaged count could otherwise fill the heap. */
    private int valuesLeft;

    AvroSchema(SchemaRegistry.Texts texts, DebeziumValues debezium) {
        // Debezium makes namespaces of topic prefixes, hyphens and all.
        Schema.Parser parser = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
        texts.references().forEach(reference -> parser.parse(reference.text()));
        this.root = parser.parse(texts.text());
        this.debezium = debezium;
        rootNode = node(root);
    }

    /**
     * A schema, with all that a value needs of it looked up beforehand.
     *
     * @param inside a record's fields, a union's branches, or the elements of an array or a map
     */
    private record Node(
            Schema schema,
            List<Node> inside,
            FieldNames names,
            @Nullable UnaryOperator<Object> logical) {}

    private Node node(Schema schema) {
        Node node = nodes.get(schema);
        if (node == null) {
            List<Schema.Field> fields = schema.getType() == Schema.Type.RECORD ? schema.getFields() : List.of();
            FieldNames names =
                    new FieldNames(fields.stream().map(Schema.Field::name).toList());
            node = new Node(schema, new ArrayList<>(), names, logical(schema));
            nodes.put(schema, node);
            List<Schema> inside = switch (schema.getType()) {
                case UNION -> schema.getTypes();
                case ARRAY -> List.of(schema.getElementType());
                case MAP -> List.of(schema.getValueType());
                default -> fields.stream().map(Schema.Field::schema).toList();
            };
            inside.stream().map(this::node).forEach(node.inside::add);
        }
        return node;
    }

    @Override
    public Map<String, String> types(SchemaTypes wanted, boolean event) {
        return wanted.fields(row(event));
    }

    @Override
    public Set<String> defaulted(boolean event) {
        Schema row = SchemaTypes.present(row(event));
        List<Schema.Field> fields = row.getType() == Schema.Type.RECORD ? row.getFields() : List.of();
        // Connect's converters note the default on the type too, and some only there.
        return fields.stream()
                .filter(field -> (field.hasDefaultValue() && !JsonProperties.NULL_VALUE.equals(field.defaultVal()))
                        || SchemaTypes.present(field.schema()).getObjectProp("connect.default") != null)
                .map(Schema.Field::name)
                .collect(toSet());
    }

    private Schema row(boolean event) {
        Schema.Field after = event && root.getType() == Schema.Type.RECORD ? root.getField("after") : null;
        return after == null ? root : after.schema();
    }

    @Override
    public Payloads.Datum read(ByteBuffer afterId, ByteBuffer body) {
        BinaryDecoder in = DecoderFactory.get().binaryDecoder(ByteBuffers.toByteArray(body), decoder);
        decoder = in;
        valuesLeft = Limits.MAX_RECORD_BYTES;
        try {
            Object value = read(rootNode, in, 0);
            if (!in.isEnd()) {
                throw new EOFException();
            }
            return new Payloads.Datum(value, this);
        } catch (BadRecordException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            throw new BadRecordException("the record does not follow its schema, " + root.getFullName() + ".");
        }
    }

    private @Nullable Object read(Node given, BinaryDecoder in, int depth) throws IOException {
        Node node = given.schema.getType() == Schema.Type.UNION ? given.inside.get(in.readIndex()) : given;
        Schema schema = node.schema;
        if (depth > Limits.MAX_DEPTH) {
            throw Limits.tooDeep();
        } else if (valuesLeft-- < 0) {
            throw Limits.tooLarge();
        }
        Object value = switch (schema.getType()) {
            case NULL -> null;
            case BOOLEAN -> in.readBoolean();
            case INT, LONG -> in.readLong();
            case FLOAT -> in.readFloat();
            case DOUBLE -> in.readDouble();
            case STRING -> text(in);
            case BYTES -> bytes(in, in.readLong());
            case FIXED -> bytes(in, schema.getFixedSize());
            case ENUM -> schema.getEnumSymbols().get(in.readEnum());
            case UNION -> throw new IllegalStateException("Avro allows no union directly inside another");
            case RECORD -> record(node, in, depth + 1);
            case ARRAY -> list(node.inside.get(0), in, depth + 1);
            case MAP -> map(node.inside.get(0), in, depth + 1);
        };
        return value == null || node.logical == null ? value : node.logical.apply(value);
    }

    private @Nullable UnaryOperator<Object> logical(Schema schema) {
        String name = schema.getProp("connect.name");
        if (name != null && SchemaTypes.isLogical(name)) {
            return debezium.logical(
                    name, schema.getObjectProp("connect.parameters") instanceof Map<?, ?> map ? map : Map.of());
        }
        return switch (SchemaTypes.logicalName(schema)) {
            case "date" -> value -> LocalDate.ofEpochDay((Long) value);
            case "time-millis" -> value -> LocalTime.ofNanoOfDay((Long) value * 1_000_000);
            case "time-micros" -> value -> LocalTime.ofNanoOfDay((Long) value * 1000);
            case "timestamp-millis" -> value -> Instant.ofEpochMilli((Long) value);
            case "timestamp-micros" -> value -> Micros.instant((Long) value);
            case "timestamp-nanos" -> value -> Instant.EPOCH.plusNanos((Long) value);
            case "local-timestamp-millis" ->
                value -> LocalDateTime.ofInstant(Instant.ofEpochMilli((Long) value), ZoneOffset.UTC);
            case "local-timestamp-micros" -> value -> DateTimeUtil.timestampFromMicros((Long) value);
            case "local-timestamp-nanos" -> value -> DateTimeUtil.timestampFromNanos((Long) value);
            case "decimal" ->
                value -> new BigDecimal(
                        new BigInteger((byte[]) value), ((LogicalTypes.Decimal) schema.getLogicalType()).getScale());
            default -> null;
        };
    }

    private RecordMap record(Node node, BinaryDecoder in, int depth) throws IOException {
        @Nullable Object[] values = new Object[node.inside.size()];
        for (int field = 0; field < values.length; field++) {
            values[field] = read(node.inside.get(field), in, depth);
        }
        return new RecordMap(node.names, values);
    }

    private List<@Nullable Object> list(Node element, BinaryDecoder in, int depth) throws IOException {
        List<@Nullable Object> list = new ArrayList<>();
        for (long count = in.readArrayStart(); count > 0; count = count > 1 ? count - 1 : in.arrayNext()) {
            list.add(read(element, in, depth));
        }
        return list;
    }

    private Map<String, @Nullable Object> map(Node value, BinaryDecoder in, int depth) throws IOException {
        Map<String, @Nullable Object> map = new LinkedHashMap<>();
        for (long count = in.readMapStart(); count > 0; count = count > 1 ? count - 1 : in.mapNext()) {
            map.put(text(in), read(value, in, depth));
        }
        return map;
    }

    private static String text(BinaryDecoder in) throws IOException {
        byte[] utf8 = bytes(in, in.readLong());
        String text = new String(utf8, UTF_8);
        // Java puts the replacement character where bytes are no UTF-8, and only its slower decoder refuses them.
        return text.indexOf('\uFFFD') < 0
                ? text
                : UTF_8.newDecoder().decode(ByteBuffer.wrap(utf8)).toString();
    }

    private static byte[] bytes(BinaryDecoder in, long length) throws IOException {
        if (length > Limits.MAX_RECORD_BYTES) {
            throw new EOFException();
        }
        byte[] bytes = new byte[(int) length];
        in.readFixed(bytes);
        return bytes;
    }
}
