package io.annals.testing.model;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * A table of a database whose columns come, go and change their types, with Debezium's events about it and, naively, the history that
 * they should give. The types of each field meet in one column with no one's help.
 */
public final class SourceTable {
    private static final Instant ZERO = Instant.parse("2024-01-01T00:00:00Z");

    /** A type in Kafka Connect's schemas. */
    private enum Type {
        INT,
        BIGINT,
        TEXT,
        CENTS,
        FINE,
        FLOAT,
        DOUBLE;

        Map<String, Object> schema(String field) {
            String plain = switch (this) {
                case INT -> "int32";
                case BIGINT -> "int64";
                case TEXT -> "string";
                case FLOAT -> "float";
                case DOUBLE -> "double";
                case CENTS, FINE -> "bytes";
            };
            Map<String, Object> schema = new HashMap<>(Map.of("field", field, "type", plain, "optional", true));
            if (plain.equals("bytes")) {
                schema.put("name", "org.apache.kafka.connect.data.Decimal");
                schema.put("parameters", Map.of("scale", this == CENTS ? "2" : "4", "connect.decimal.precision", "12"));
            }
            return schema;
        }

        Object value(Random random) {
            int number = random.nextInt(2) + 1;
            return switch (this) {
                case INT -> number;
                case BIGINT -> random.nextBoolean() ? number : 1L << 40;
                case TEXT -> "t" + number;
                case FLOAT, DOUBLE -> number + 0.5;
                case CENTS -> BigDecimal.valueOf(number, 2);
                case FINE -> BigDecimal.valueOf(random.nextBoolean() ? number : number * 100, 4);
            };
        }
    }

    private static final List<Type> EXACT = List.of(Type.INT, Type.BIGINT, Type.CENTS, Type.FINE);
    private static final List<Type> FLOATING = List.of(Type.INT, Type.FLOAT, Type.DOUBLE);

    /** The types that the fields c0 to c4 may have. */
    private static final List<List<Type>> TYPES = List.of(EXACT, EXACT, FLOATING, FLOATING, List.of(Type.TEXT));

    /** The values are null for a delete, and the id too for a truncate. */
    private record Event(Integer id, int second, Map<String, String> values) {}

    public final String topic;
    private final Random random;
    private final Map<String, Type> columns = new LinkedHashMap<>(Map.of("id", Type.INT));
    private final List<Event> log = new ArrayList<>();
    private int second;

    public SourceTable(String topic, Random random) {
        this.topic = topic;
        this.random = random;
    }

    /** The next events, in the order of the database's log. */
    public List<ProducerRecord<byte[], byte[]>> events(int count) {
        return Stream.generate(this::next).limit(count).toList();
    }

    public int sent() {
        return log.size();
    }

    /** As {@link #row} gives them, sorted. */
    public List<String> history() {
        List<String> rows = new ArrayList<>();
        for (Integer id :
                log.stream().map(Event::id).filter(Objects::nonNull).distinct().toList()) {
            Map<Integer, Event> lastAtEachSecond = new TreeMap<>();
            log.stream()
                    .filter(event -> event.id == null || event.id.equals(id))
                    .forEach(event -> lastAtEachSecond.put(event.second, event));
            Event open = null;
            for (Event event : lastAtEachSecond.values()) {
                if (open != null && !open.values.equals(event.values)) {
                    rows.add(open.values + " " + ZERO.plusSeconds(open.second) + " " + ZERO.plusSeconds(event.second));
                    open = null;
                }
                open = open == null && event.values != null ? event : open;
            }
            if (open != null) {
                rows.add(open.values + " " + ZERO.plusSeconds(open.second) + " null");
            }
        }
        return rows.stream().sorted().toList();
    }

    /** A row of {@code show --output json}, given its table's columns. */
    public static String row(JsonNode shown, List<NestedField> columns) {
        Map<String, String> values = new TreeMap<>();
        for (NestedField column : columns) {
            JsonNode value = shown.get(column.name());
            if (!value.isNull()) {
                values.put(
                        column.name(),
                        value.isNumber()
                                ? value.decimalValue().stripTrailingZeros().toPlainString()
                                : value.asText());
            }
        }
        return values + " " + shown.get("valid_from").asText() + " "
                + shown.get("valid_to").asText();
    }

    private ProducerRecord<byte[], byte[]> next() {
        if (random.nextInt(12) == 0) {
            alter();
        }
        second += random.nextInt(3);
        int choice = log.isEmpty() ? 99 : random.nextInt(60);
        Integer id = choice == 0 ? null : random.nextInt(12);
        Map<String, Object> row = new HashMap<>();
        Map<String, String> values = new TreeMap<>();
        columns.forEach((name, type) -> {
            Object value = name.equals("id") ? id : choice < 8 || random.nextBoolean() ? null : type.value(random);
            row.put(
                    name,
                    value instanceof BigDecimal decimal
                            ? Base64.getEncoder()
                                    .encodeToString(decimal.unscaledValue().toByteArray())
                            : value);
            if (value != null) {
                values.put(
                        name,
                        value instanceof BigDecimal decimal
                                ? decimal.stripTrailingZeros().toPlainString()
                                : value.toString());
            }
        });
        log.add(new Event(id, second, choice < 6 ? null : values));
        return DebeziumEvents.record(
                topic,
                random.nextInt(3),
                id == null ? null : Map.of("id", id),
                choice == 0 ? "t" : choice < 6 ? "d" : "u",
                columns.entrySet().stream()
                        .map(column -> column.getValue().schema(column.getKey()))
                        .toList(),
                id == null ? null : row,
                ZERO.plusSeconds(second),
                log.size());
    }

    /** Adds a column, drops one, or gives one another type. The key can only widen. */
    private void alter() {
        int field = random.nextInt(TYPES.size());
        String name = "c" + field;
        if (random.nextInt(10) == 0) {
            columns.put("id", Type.BIGINT);
        } else if (random.nextInt(4) == 0) {
            columns.remove(name);
        } else {
            columns.put(
                    name, TYPES.get(field).get(random.nextInt(TYPES.get(field).size())));
        }
    }
}
