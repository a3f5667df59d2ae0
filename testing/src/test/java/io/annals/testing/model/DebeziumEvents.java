package io.annals.testing.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.core.Json;
import io.annals.testing.rig.Connector;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Events as Debezium's PostgreSQL connector sends them, as JSON with schemas. */
public final class DebeziumEvents {
    private DebeziumEvents() {}

    /** The key and the row may be null. The fields are the row's, in Kafka Connect's form. */
    public static ProducerRecord<byte[], byte[]> record(
            String topic,
            int partition,
            Map<String, ?> key,
            String op,
            List<Map<String, Object>> fields,
            Map<String, ?> row,
            Instant time,
            long lsn) {
        Map<String, Object> payload = new HashMap<>(Map.of(
                "op", op, "source", Map.of("connector", "postgresql", "ts_ms", time.toEpochMilli(), "lsn", lsn)));
        payload.put(op.equals("d") ? "before" : "after", row);
        List<Map<String, Object>> envelope = Stream.of("before", "after")
                .map(image ->
                        Map.<String, Object>of("field", image, "type", "struct", "optional", true, "fields", fields))
                .toList();
        String value = Json.write(Map.of("schema", Map.of("type", "struct", "fields", envelope), "payload", payload));
        return new ProducerRecord<>(
                topic, partition, key == null ? null : Json.write(key).getBytes(UTF_8), value.getBytes(UTF_8));
    }

    /** A row on a day of January 2024. It is its fields' names and values in turn, and so many of the first are its key. */
    public static ProducerRecord<byte[], byte[]> change(String topic, int day, int keyFields, Object... row) {
        Map<String, Object> key = new LinkedHashMap<>();
        Map<String, Object> values = new LinkedHashMap<>();
        List<Map<String, Object>> fields = new ArrayList<>();
        for (int i = 0; i < row.length; i += 2) {
            values.put((String) row[i], row[i + 1]);
            fields.add(Map.of(
                    "field", row[i], "type", row[i + 1] instanceof Integer ? "int32" : "string", "optional", true));
            if (key.size() < keyFields) {
                key.put((String) row[i], row[i + 1]);
            }
        }
        return record(
                topic,
                0,
                keyFields == 0 ? null : key,
                "u",
                fields,
                values,
                Instant.parse("2023-12-31T00:00:00Z").plus(day, ChronoUnit.DAYS),
                day);
    }

    /** A change of a row of id and price, on a day of January 2024. The price has the type that its class and its scale suggest. */
    public static ProducerRecord<byte[], byte[]> priced(String topic, int day, int id, Object price) {
        Map<String, Object> field = new HashMap<>(Map.of("field", "price", "optional", true));
        Object value = price;
        if (price instanceof BigDecimal decimal) {
            field.putAll(Map.of(
                    "type", "bytes",
                    "name", "org.apache.kafka.connect.data.Decimal",
                    "parameters", Map.of("scale", "" + decimal.scale(), "connect.decimal.precision", "12")));
            value = decimal.unscaledValue().toByteArray();
        } else {
            field.put(
                    "type",
                    Map.of(
                                    Integer.class,
                                    "int32",
                                    Long.class,
                                    "int64",
                                    Double.class,
                                    "double",
                                    Boolean.class,
                                    "boolean")
                            .getOrDefault(price.getClass(), "string"));
        }
        return record(
                topic,
                0,
                Map.of("id", id),
                "u",
                List.of(Map.of("field", "id", "type", "int32"), field),
                Map.of("id", id, "price", value),
                Connector.day(day),
                day);
    }
}
