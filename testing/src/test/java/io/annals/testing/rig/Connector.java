package io.annals.testing.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.core.Json;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Stands in for a Debezium connector on the shared broker. Its tables have the columns id and v, and their topics two partitions. */
public final class Connector {
    public static final String TABLE =
            "format: debezium-json, columns: {id: INT, v: STRING}, key: [id], open-end: null";

    public final String name = Rig.topic(1);
    private final String kind;
    private final Set<String> topics = new HashSet<>();
    private long position = 100;

    /** The kind is postgresql or mariadb. */
    public Connector(String kind) {
        this.kind = kind;
    }

    /** A table's topic, which is created if need be. */
    public String topic(String table) {
        return created(name + ".public." + table);
    }

    /** A change on a day of January 2024. With no value it is a delete. */
    public String change(String table, int id, String value, int day) {
        return change(table, id, value, day(day));
    }

    public String change(String table, int id, String value, Instant time) {
        return event(table, value == null ? "d" : "u", id, value, time, ++position, "false");
    }

    /** The reads of a snapshot on a day, in order, all with the value "read". */
    public List<String> snapshot(String table, int day, int... ids) {
        position++;
        return IntStream.range(0, ids.length)
                .mapToObj(index -> event(
                        table,
                        "r",
                        ids[index],
                        "read",
                        day(day).plusMillis(index),
                        position,
                        index == 0 ? "first" : index == ids.length - 1 ? "last" : "true"))
                .toList();
    }

    /** Sends events to their tables' topics. A key keeps to one partition. */
    public void send(List<String> events) {
        Rig.kafka()
                .send(events.stream()
                        .map(event -> {
                            JsonNode parsed = Json.read(event, JsonNode.class);
                            return new ProducerRecord<byte[], byte[]>(
                                    topic(parsed.at("/source/table").asText()),
                                    parsed.findValue("id").asInt() % 2,
                                    null,
                                    event.getBytes(UTF_8));
                        })
                        .toList());
    }

    public void send(String... events) {
        send(List.of(events));
    }

    /** Sends the marker of a transaction that has ended on a day. */
    public void endTransaction(int day) {
        Rig.kafka()
                .send(
                        created(name + ".transaction"),
                        List.of(Json.write(Map.of("status", "END", "id", "1", "ts_ms", day(day).toEpochMilli()))));
    }

    public static Instant day(int day) {
        return Instant.parse("2023-12-31T00:00:00Z").plus(day, ChronoUnit.DAYS);
    }

    private String created(String topic) {
        if (topics.add(topic)) {
            Rig.kafka().createTopic(topic, 2);
        }
        return topic;
    }

    private String event(String table, String op, int id, String value, Instant time, long at, String snapshot) {
        Map<String, Object> source = new HashMap<>(Map.of(
                "connector",
                kind,
                "name",
                name,
                "db",
                "shop",
                "schema",
                "public",
                "table",
                table,
                "ts_ms",
                time.toEpochMilli(),
                "snapshot",
                snapshot));
        source.putAll(
                kind.equals("postgresql")
                        ? Map.of("sequence", "[\"" + at + "\",\"" + at + "\"]")
                        : Map.of("file", "log.000001", "pos", at, "server_id", 1));
        return Json.write(
                value == null
                        ? Map.of("op", op, "before", Map.of("id", id), "source", source)
                        : Map.of("op", op, "after", Map.of("id", id, "v", value), "source", source));
    }
}
