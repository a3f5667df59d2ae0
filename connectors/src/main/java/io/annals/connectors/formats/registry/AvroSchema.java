package io.annals.connectors.formats.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import io.annals.connectors.formats.debezium.DebeziumValues;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.record.SchemaTypes;
import io.annals.connectors.formats.record.WriterSchema;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Limits;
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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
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

    /** The values that the record being read may still have. A damaged count could otherwise fill the heap. */
    private int valuesLeft;

    AvroSchema(SchemaRegistry.Texts texts, DebeziumValues debezium) {
        // Debezium makes namespaces of topic prefixes, hyphens and all.
        Schema.Parser parser = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
        texts.references().forEach(reference -> parser.parse(reference.text()));
        this.root = parser.parse(texts.text());
        this.debezium = debezium;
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
        BinaryDecoder in = DecoderFactory.get().binaryDecoder(ByteBuffers.toByteArray(body), null);
        valuesLeft = Limits.MAX_RECORD_BYTES;
        try {
            Object value = read(root, in, 0);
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

    private @Nullable Object read(Schema schema, BinaryDecoder in, int depth) throws IOException {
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
            case UNION -> read(schema.getTypes().get(in.readIndex()), in, depth);
            case RECORD -> record(schema, in, depth + 1);
            case ARRAY -> list(schema.getElementType(), in, depth + 1);
            case MAP -> map(schema.getValueType(), in, depth + 1);
        };
        return value == null ? null : logical(schema, value);
    }

    private Object logical(Schema schema, Object value) {
        String name = schema.getProp("connect.name");
        if (name != null && SchemaTypes.isLogical(name)) {
            Map<?, ?> parameters = schema.getObjectProp("connect.parameters") instanceof Map<?, ?> map ? map : Map.of();
            return debezium.logical(name, parameters, value);
        }
        return switch (SchemaTypes.logicalName(schema)) {
            case "date" -> LocalDate.ofEpochDay((Long) value);
            case "time-millis" -> LocalTime.ofNanoOfDay((Long) value * 1_000_000);
            case "time-micros" -> LocalTime.ofNanoOfDay((Long) value * 1000);
            case "timestamp-millis" -> Instant.ofEpochMilli((Long) value);
            case "timestamp-micros" -> Micros.instant((Long) value);
            case "timestamp-nanos" -> Instant.EPOCH.plusNanos((Long) value);
            case "local-timestamp-millis" ->
                LocalDateTime.ofInstant(Instant.ofEpochMilli((Long) value), ZoneOffset.UTC);
            case "local-timestamp-micros" -> DateTimeUtil.timestampFromMicros((Long) value);
            case "local-timestamp-nanos" -> DateTimeUtil.timestampFromNanos((Long) value);
            case "decimal" ->
                new BigDecimal(
                        new BigInteger((byte[]) value), ((LogicalTypes.Decimal) schema.getLogicalType()).getScale());
            default -> value;
        };
    }

    private Map<String, @Nullable Object> record(Schema schema, BinaryDecoder in, int depth) throws IOException {
        Map<String, @Nullable Object> record = new LinkedHashMap<>();
        for (Schema.Field field : schema.getFields()) {
            record.put(field.name(), read(field.schema(), in, depth));
        }
        return record;
    }

    private List<@Nullable Object> list(Schema element, BinaryDecoder in, int depth) throws IOException {
        List<@Nullable Object> list = new ArrayList<>();
        for (long count = in.readArrayStart(); count > 0; count = count > 1 ? count - 1 : in.arrayNext()) {
            list.add(read(element, in, depth));
        }
        return list;
    }

    private Map<String, @Nullable Object> map(Schema value, BinaryDecoder in, int depth) throws IOException {
        Map<String, @Nullable Object> map = new LinkedHashMap<>();
        for (long count = in.readMapStart(); count > 0; count = count > 1 ? count - 1 : in.mapNext()) {
            map.put(text(in), read(value, in, depth));
        }
        return map;
    }

    private static String text(BinaryDecoder in) throws IOException {
        ByteBuffer utf8 = ByteBuffer.wrap(bytes(in, in.readLong()));
        return UTF_8.newDecoder().decode(utf8).toString();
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
