package io.annals.connectors.formats;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.Misuse;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** What a few records tell of the input that they come from: its format, its fields, and perhaps its key. */
public final class Sample {
    /** A field's Flink SQL type, and whether that is only a guess from its values. */
    public record Field(String type, boolean guessed) {}

    private final Map<String, List<Object>> values = new LinkedHashMap<>();
    private final Map<String, String> declared = new LinkedHashMap<>();
    private Reading.Format format = Reading.Format.JSON;
    private List<String> key = List.of();

    public Reading.Format format() {
        return format;
    }

    /** The fields of the Kafka records' keys, if those have any. */
    public List<String> key() {
        return key;
    }

    public Map<String, Field> fields() {
        Map<String, Field> fields = new LinkedHashMap<>();
        declared.forEach((name, type) -> fields.put(name, new Field(type, false)));
        values.forEach((name, seen) -> fields.putIfAbsent(name, new Field(GuessedTypes.of(seen), true)));
        return fields;
    }

    /** Takes types that a schema gives. A later schema's win. */
    public void declare(Map<String, String> types) {
        declared.putAll(types);
    }

    public void addRow(Map<?, ?> row) {
        row.forEach((name, value) -> {
            List<Object> seen = values.computeIfAbsent(name.toString().strip(), any -> new ArrayList<>());
            if (value != null) {
                seen.add(value);
            }
        });
    }

    /** Takes a record in JSON or, given a registry's payloads, in Avro. Throws {@link BadRecord} for any other. */
    public void add(Messages.Message message, @Nullable AvroPayloads avro) {
        byte[] bytes = message.value();
        if (bytes == null) {
            return;
        }
        boolean framed = AvroPayloads.isFramed(bytes);
        if (framed && avro == null) {
            throw new Misuse("The records are Avro. Say where their schemas are with --schema-registry url=URL.");
        }
        Payloads payloads = framed ? requireNonNull(avro) : Payloads.JSON;
        Object document = payloads.value(bytes);
        if (!(payload(document) instanceof Map<?, ?> record)) {
            throw new BadRecord("the record is not an object.");
        }
        boolean debezium = record.containsKey("op") && record.get("source") instanceof Map;
        if (!debezium && ConnectValues.isWrapped(document)) {
            throw new Misuse("The records are Kafka Connect's JSON with schemas, but not Debezium's events. Set"
                    + " schemas.enable=false on the converter, or read each column with 'from: payload.NAME'.");
        }
        format = framed
                ? debezium ? Reading.Format.DEBEZIUM_AVRO_CONFLUENT : Reading.Format.AVRO_CONFLUENT
                : debezium ? Reading.Format.DEBEZIUM_JSON : Reading.Format.JSON;
        if (framed) {
            Schema schema = requireNonNull(avro).schemaOf(bytes);
            declare(SchemaTypes.fields(
                    debezium && schema.getField("after") != null
                            ? schema.getField("after").schema()
                            : schema));
        } else if (ConnectValues.isWrapped(document)) {
            declare(SchemaTypes.fieldsOfAfter(((Map<?, ?>) requireNonNull(document)).get("schema")));
        }
        if ((debezium ? record.get("after") : record) instanceof Map<?, ?> row) {
            addRow(row);
        }
        if (message.key() != null && payload(payloads.key(message.key())) instanceof Map<?, ?> fields) {
            key = fields.keySet().stream().map(Object::toString).toList();
        }
    }

    private static @Nullable Object payload(@Nullable Object document) {
        return ConnectValues.isWrapped(document) ? ((Map<?, ?>) requireNonNull(document)).get("payload") : document;
    }
}
