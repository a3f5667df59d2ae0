package io.annals.testing.model;

import static java.util.stream.Collectors.joining;

import io.annals.core.Json;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * One thing that a source says, in the small world of the tests: a key {@code id}, tracked columns {@code a} and
 * {@code b}, an untracked column {@code u}, and times in whole hours. A column that the values lack is left
 * out. A change has a {@code server} only where that server's log outranks time.
 */
public record Fact(
        Kind kind,
        int id,
        int time,
        Integer sequence,
        Integer until,
        Map<String, Object> values,
        Integer server,
        Event event) {
    /**
     * What else one of Debezium's events says. Any of it may be null.
     *
     * @param table the number of the source's table
     * @param commit the position of PostgreSQL's commit before it, which its transaction's changes share
     * @param sentAt the connector's clock, for a snapshot read and a change of PostgreSQL's first transaction
     * @param bound "first" or "last" for those reads of a snapshot
     * @param verdict what the model has found of it under a filter, unless it has passed
     */
    public record Event(Integer table, boolean creates, Integer commit, Integer sentAt, String bound, Verdict verdict) {
        public Event(Integer table, boolean creates, Integer commit, Integer sentAt, String bound) {
            this(table, creates, commit, sentAt, bound, null);
        }

        Event with(Verdict other) {
            return new Event(table, creates && other != Verdict.FAILED, commit, sentAt, bound, other);
        }

        public Event(Integer table, boolean creates, Integer commit, Integer sentAt) {
            this(table, creates, commit, sentAt, null);
        }

        static final Event NONE = new Event(null, false, null, null);
    }

    public static final List<String> COLUMNS = List.of("a", "b", "u");

    private static final Instant ZERO = Instant.parse("2024-01-01T00:00:00Z");

    public enum Verdict {
        FAILED,
        NEEDS_A_ROW,
        NEEDS_NO_FAILURE
    }

    public enum Kind {
        CHANGE,
        DELETE,
        READ,
        VERSION_END,
        EXTRACTED,
        OWN_TIME,
        TRUNCATE,
        ABSENCE,
        OVERRIDE
    }

    public Fact(Kind kind, int id, int time, Integer sequence, Integer until, Map<String, Object> values) {
        this(kind, id, time, sequence, until, values, null);
    }

    public Fact(
            Kind kind, int id, int time, Integer sequence, Integer until, Map<String, Object> values, Integer server) {
        this(kind, id, time, sequence, until, values, server, null);
    }

    public Fact {
        event = event == null ? Event.NONE : event;
    }

    Fact with(int otherTime, Map<String, Object> otherValues, Event other) {
        return new Fact(kind, id, otherTime, sequence, until, otherValues, server, other);
    }

    /** Short, since a failed test lists hundreds. */
    @Override
    public String toString() {
        return Stream.of(
                        kind + " " + id + "@" + time,
                        labelled("#", sequence),
                        labelled("until ", until),
                        values,
                        labelled("server ", server),
                        labelled("table ", event.table),
                        event.creates ? "creates" : null,
                        labelled("commit ", event.commit),
                        labelled("sent ", event.sentAt),
                        event.bound)
                .filter(Objects::nonNull)
                .map(String::valueOf)
                .collect(joining(" "));
    }

    private static String labelled(String label, Integer value) {
        return value == null ? null : label + value;
    }

    public static Instant instant(int hours) {
        return ZERO.plus(hours, ChronoUnit.HOURS);
    }

    /** Whether its u is text, which the column cannot hold. */
    public boolean isBad() {
        return values != null && values.get("u") instanceof String;
    }

    /** The fact as a record of the given table's topic. */
    public String json(Shape shape) {
        Map<String, Object> row = new LinkedHashMap<>(Map.of("id", id));
        row.putAll(values == null ? Map.of() : values);
        if (!shape.debezium()) {
            row.put("at", instant(time).toString());
            row.put("rev", sequence);
            row.put("op", kind == Kind.DELETE ? "D" : "U");
            row.put("ends", until == null ? null : instant(until).toString());
            return Json.write(row);
        }
        if (!row.containsKey("a")) {
            row.put("a", "__debezium_unavailable_value");
        }
        Map<String, Object> source = new LinkedHashMap<>();
        source.put("connector", shape.connector());
        source.put("ts_ms", instant(time).toEpochMilli());
        source.put("snapshot", event.bound);
        source.put("lsn", sequence);
        source.put("file", "log.1");
        source.put("pos", sequence);
        source.put("server_id", server == null ? 0 : server);
        source.put("table", event.table == null ? null : "part_" + event.table);
        if (event.commit != null || event.sentAt != null) {
            source.put("sequence", Json.write(Arrays.asList(event.commit, sequence)));
        }
        Map<String, Object> envelope = new LinkedHashMap<>();
        envelope.put(kind == Kind.DELETE ? "before" : kind == Kind.TRUNCATE ? "unused" : "after", row);
        envelope.put(
                "op",
                kind == Kind.DELETE
                        ? "d"
                        : kind == Kind.TRUNCATE ? "t" : kind == Kind.READ ? "r" : event.creates ? "c" : "u");
        envelope.put("source", source);
        envelope.put("ts_ms", event.sentAt);
        return Json.write(envelope);
    }
}
