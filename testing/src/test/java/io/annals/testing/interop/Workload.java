package io.annals.testing.interop;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.core.Json;
import io.annals.testing.rig.Rig;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import java.util.function.Function;

/** Random transactions on a table with every common type of column, and copies of that table. */
final class Workload {
    static final int KEYS = 12;

    /** A column in each dialect, where null is one that lacks it, and a maker of SQL literals for it. */
    private record Column(String name, String flink, String postgres, String maria, Function<Random, String> literal) {}

    private static final List<Column> COLUMNS = List.of(
            new Column(
                    "small",
                    "SMALLINT",
                    "smallint NOT NULL",
                    "smallint NOT NULL",
                    random -> "" + (random.nextInt(5) - 2)),
            new Column("big", "BIGINT", "bigint", "bigint", random -> "" + random.nextLong()),
            new Column(
                    "price",
                    "DECIMAL(12, 2)",
                    "numeric(12,2)",
                    "decimal(12,2)",
                    random -> "" + BigDecimal.valueOf(random.nextInt(), 2)),
            new Column(
                    "loose",
                    "DECIMAL(20, 5)",
                    "numeric",
                    null,
                    random -> "" + BigDecimal.valueOf(random.nextInt(), random.nextInt(5))),
            new Column("ratio", "DOUBLE", "double precision", "double", random -> "" + random.nextInt(1000) / 8.0),
            new Column("single", "FLOAT", "real", "float", random -> "" + random.nextInt(100) / 4.0),
            new Column("flag", "BOOLEAN", "boolean", "boolean", random -> "" + random.nextBoolean()),
            new Column("label", "STRING", "varchar(20)", "varchar(20)", random -> "'früh " + random.nextInt(3) + "'"),
            new Column(
                    "born",
                    "DATE",
                    "date",
                    "date",
                    random -> "'" + LocalDate.ofEpochDay(random.nextInt(40_000) - 20_000) + "'"),
            new Column(
                    "clock",
                    "TIME(6)",
                    "time",
                    "time(6)",
                    random -> "'12:34:56." + (100_000 + random.nextInt(899_999)) + "'"),
            new Column(
                    "coarse",
                    "TIMESTAMP(3)",
                    "timestamp(3)",
                    "datetime(3)",
                    random -> "'1969-12-31 23:59:59." + (100 + random.nextInt(899)) + "'"),
            new Column(
                    "fine",
                    "TIMESTAMP(6)",
                    "timestamp",
                    "datetime(6)",
                    random -> "'2024-03-31 02:30:00." + (100_000 + random.nextInt(899_999)) + "'"),
            new Column(
                    "zoned",
                    "TIMESTAMP_LTZ(6)",
                    "timestamptz",
                    "timestamp(6) NULL",
                    random -> "'2024-01-01 00:00:00." + (100_000 + random.nextInt(899_999)) + "'"),
            new Column(
                    "uid",
                    "STRING",
                    "uuid",
                    null,
                    random -> "'" + new UUID(random.nextLong(), random.nextLong()) + "'"),
            new Column("ends", "DATE", "date", null, Workload::infinity),
            new Column("closes", "TIMESTAMP(3)", "timestamp(3)", null, Workload::infinity),
            new Column("expires", "TIMESTAMP(6)", "timestamp", null, Workload::infinity),
            new Column("size", "STRING", null, "enum('s','m')", random -> random.nextBoolean() ? "'s'" : "'m'"),
            new Column("doc", "STRING", "jsonb", "json", random -> "'{\"a\": \"" + noise(random) + "\"}'"),
            new Column("notes", "STRING", "text", "text", random -> "'" + noise(random) + "'"),
            new Column("bytes", "BYTES", "bytea", "blob", random -> "'" + noise(random) + "'"),
            new Column(
                    "numbers",
                    "ARRAY<INT>",
                    "int[]",
                    null,
                    random -> "'{"
                            + random.ints(random.nextBoolean() ? 2 : 2000)
                                    .mapToObj(Integer::toString)
                                    .collect(joining(","))
                            + "}'"),
            new Column("tags", "ARRAY<STRING>", "text[]", null, random -> "'{a," + noise(random) + "}'"));
    private static final Column ADDED = new Column("added", "INT", "int", "int", random -> "" + random.nextInt(3));

    private final Database database;
    private final Connection connection;
    private final Random random;
    private final List<Column> columns = new ArrayList<>();
    private final Set<Integer> present = new HashSet<>();

    Workload(Database database, Connection connection, Random random) throws SQLException {
        this.database = database;
        this.connection = connection;
        this.random = random;
        COLUMNS.stream().filter(column -> type(column) != null).forEach(columns::add);
        execute(database == Database.POSTGRESQL ? "SET TIME ZONE 'UTC'" : "SET time_zone = '+00:00'");
        execute("CREATE TABLE items (id int PRIMARY KEY, "
                + columns.stream()
                        .map(column -> column.name + " " + type(column))
                        .collect(joining(", ")) + ")");
        execute("CREATE TABLE signals (id varchar(64) PRIMARY KEY, type varchar(32) NOT NULL, data varchar(2048))");
    }

    /** The columns as a pipeline file declares them. */
    String declared() {
        return "{id: INT, "
                + columns.stream()
                        .map(column -> column.name + ": '" + column.flink + "'")
                        .collect(joining(", ")) + "}";
    }

    void addColumn() throws SQLException {
        execute("ALTER TABLE items ADD COLUMN added int");
        columns.add(ADDED);
    }

    void transactions(int count) throws SQLException {
        for (int transaction = 0; transaction < count; transaction++) {
            execute("BEGIN");
            int id = random.nextInt(KEYS);
            for (int left = 1 + random.nextInt(4); left > 0; left--) {
                change(random.nextInt(3) == 0 ? random.nextInt(KEYS) : id);
            }
            execute("COMMIT");
        }
    }

    /** A statement starts, waits for a row's lock into the next second, and is logged after the holder's later change. */
    void waitForLock(Connection other, boolean delete) throws Exception {
        int id = random.nextInt(KEYS);
        if (!present.contains(id)) {
            change(id);
        }
        execute("BEGIN");
        execute("UPDATE items SET small = 100 WHERE id = " + id);
        try (Statement waiting = other.createStatement()) {
            FutureTask<Integer> done = new FutureTask<>(() -> waiting.executeUpdate(
                    (delete ? "DELETE FROM items" : "UPDATE items SET small = 102") + " WHERE id = " + id));
            new Thread(done).start();
            Rig.await("the statement to wait", this::hasWaitingStatement);
            long second = Instant.now().getEpochSecond();
            Rig.await("the next second", () -> Instant.now().getEpochSecond() > second);
            execute("UPDATE items SET small = 101 WHERE id = " + id);
            execute("COMMIT");
            assertThat(done.get()).isOne();
        }
        if (delete) {
            present.remove(id);
        }
    }

    private boolean hasWaitingStatement() throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet waits = statement.executeQuery(
                        database == Database.POSTGRESQL
                                ? "SELECT 1 FROM pg_locks WHERE NOT granted"
                                : "SHOW STATUS WHERE variable_name = 'Innodb_row_lock_current_waits' AND value > 0")) {
            return waits.next();
        }
    }

    private static String infinity(Random random) {
        return random.nextBoolean() ? "'infinity'" : "'-infinity'";
    }

    void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    /** The table's rows, each without its nulls. */
    List<Map<String, Object>> copy() throws SQLException {
        List<Map<String, Object>> rows = new ArrayList<>();
        try (Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery("SELECT * FROM items ORDER BY id")) {
            while (result.next()) {
                Map<String, Object> row = new TreeMap<>(Map.of("id", result.getString("id")));
                for (Column column : columns) {
                    if (result.getObject(column.name) != null) {
                        row.put(column.name, canonical(column, text(column, result)));
                    }
                }
                rows.add(row);
            }
        }
        return rows;
    }

    /** Shown rows in the form of {@link #copy}. */
    List<Map<String, Object>> comparable(List<JsonNode> shown) {
        return shown.stream()
                .map(json -> {
                    Map<String, Object> row =
                            new TreeMap<>(Map.of("id", json.get("id").asText()));
                    for (Column column : columns) {
                        JsonNode value = json.path(column.name);
                        if (json.hasNonNull(column.name)) {
                            row.put(
                                    column.name,
                                    canonical(column, value.isArray() ? value.toString() : value.asText()));
                        }
                    }
                    return row;
                })
                .toList();
    }

    private void change(int id) throws SQLException {
        int choice = random.nextInt(8);
        int other = random.nextInt(KEYS);
        if (present.add(id)) {
            execute("INSERT INTO items VALUES (" + id + ", "
                    + columns.stream().map(this::literal).collect(joining(", ")) + ")");
        } else if (choice == 0) {
            present.remove(id);
            execute("DELETE FROM items WHERE id = " + id);
        } else if (choice == 1 && present.add(other)) {
            present.remove(id);
            // Postgres never sends a large value that a key update leaves alone, so this one sets them all.
            execute("UPDATE items SET id = " + other + ", " + assignments(columns) + " WHERE id = " + id);
        } else {
            execute("UPDATE items SET " + assignments(List.of(columns.get(random.nextInt(columns.size()))))
                    + " WHERE id = " + id);
        }
    }

    private String assignments(List<Column> some) {
        return some.stream()
                .map(column -> column.name + " = " + literal(column))
                .collect(joining(", "));
    }

    private String literal(Column column) {
        return random.nextInt(8) == 0 && !type(column).contains("NOT NULL") ? "NULL" : column.literal.apply(random);
    }

    private String type(Column column) {
        return database == Database.POSTGRESQL ? column.postgres : column.maria;
    }

    private static String text(Column column, ResultSet result) throws SQLException {
        return switch (column.flink) {
            case "BOOLEAN" -> "" + result.getBoolean(column.name);
            case "BYTES" -> Base64.getEncoder().encodeToString(result.getBytes(column.name));
            case "ARRAY<INT>", "ARRAY<STRING>" ->
                Json.write(result.getArray(column.name).getArray());
            case "DATE" ->
                result.getString(column.name).replace("-infinity", "0001-01-01").replace("infinity", "9999-12-31");
            default ->
                result.getString(column.name)
                        .replaceAll("^-infinity$", "0001-01-01 00:00:00")
                        .replaceAll("^infinity$", "9999-12-31 00:00:00");
        };
    }

    private static Object canonical(Column column, String text) {
        if (column.flink.matches("DECIMAL.*|DOUBLE|FLOAT")) {
            return new BigDecimal(text).stripTrailingZeros();
        } else if (column.flink.startsWith("TIMESTAMP")) {
            return LocalDateTime.parse(text.replace(' ', 'T').replaceAll("Z$|\\+00$", ""));
        }
        return column.flink.startsWith("TIME")
                ? LocalTime.parse(text)
                : text.length() > 100 ? text.substring(0, 40) + text.hashCode() : text;
    }

    /** Letters that do not compress, and half of the time too many for Postgres to keep in the row. */
    private static String noise(Random random) {
        return random.ints(random.nextBoolean() ? 5 : 9000, 'a', 'z')
                .mapToObj(Character::toString)
                .collect(joining());
    }
}
