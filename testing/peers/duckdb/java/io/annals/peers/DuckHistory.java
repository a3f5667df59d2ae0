package io.annals.peers;

import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The benchmark's workload as one window query in DuckDB, into one Parquet file. The arguments are the workload's
 * folder and a folder to work in. It prints NAME VALUE lines.
 */
public final class DuckHistory {
    private static final List<String> VALUES =
            List.of("name", "email", "city", "segment", "balance", "score", "active", "born");

    private DuckHistory() {}

    public static void main(String[] args) throws SQLException {
        String values = String.join(", ", VALUES);
        String differs = VALUES.stream()
                .map(column -> column + " IS DISTINCT FROM lag(" + column + ") OVER by_time")
                .collect(Collectors.joining(" OR "));
        String result = quoted(args[1] + "/history.parquet");
        try (Connection duck = DriverManager.getConnection("jdbc:duckdb:");
                Statement sql = duck.createStatement()) {
            sql.execute("SET autoinstall_known_extensions = false; SET preserve_insertion_order = false;"
                    + " SET memory_limit = '6GB'; SET temp_directory = " + quoted(args[1] + "/spill"));
            sql.execute("""
                    COPY (
                      WITH changed AS (
                        FROM read_json(%s, format = 'newline_delimited', columns = {id: 'BIGINT', ts: 'TIMESTAMP',
                          name: 'TEXT', email: 'TEXT', city: 'TEXT', segment: 'TEXT', balance: 'DECIMAL(12, 2)', score: 'INT',
                          active: 'BOOLEAN', born: 'DATE'})
                        WINDOW by_time AS (PARTITION BY id ORDER BY ts) QUALIFY lag(ts) OVER by_time IS NULL OR %s)
                      SELECT id, %s, ts AS valid_from, lead(ts) OVER (PARTITION BY id ORDER BY ts) AS valid_to,
                        valid_to IS NULL AS is_current
                      FROM changed
                    ) TO %s (FORMAT parquet, COMPRESSION zstd)""".formatted(quoted(args[0] + "/events/*.jsonl"), differs, values, result));
            System.out.println("seconds " + ManagementFactory.getRuntimeMXBean().getUptime() / 1000.0);
            try (ResultSet sum = sql.executeQuery("""
                    SELECT sum(CAST('0x' || left(md5(concat_ws('|', id, %s, epoch_us(valid_from),
                      ifnull(epoch_us(valid_to), -1), is_current)), 15) AS BIGINT))
                    FROM %s""".formatted(values, result))) {
                sum.next();
                System.out.println("checksum " + sum.getString(1));
            }
        }
    }

    private static String quoted(String text) {
        return "'" + text.replace("'", "''") + "'";
    }
}
