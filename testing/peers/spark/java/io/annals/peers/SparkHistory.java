package io.annals.peers;

import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The benchmark's workload as Spark users keep a history: by a MERGE for each file, or by one window query over all.
 * The arguments are merge or window, the workload's folder, and a folder to work in. It prints NAME VALUE lines.
 */
public final class SparkHistory {
    private static final List<String> TYPED = List.of(
            "name STRING",
            "email STRING",
            "city STRING",
            "segment STRING",
            "balance DECIMAL(12, 2)",
            "score INT",
            "active BOOLEAN",
            "born DATE");
    private static final String VALUES =
            TYPED.stream().map(column -> column.split(" ", 2)[0]).collect(Collectors.joining(", "));

    /** Drops rows that repeat the one before, and chains the rest. One shuffle and one sort serve both windows. */
    private static final String VERSIONS = """
            SELECT id, %1$s, ts AS valid_from, next_ts AS valid_to, next_ts IS NULL AS is_current, stored FROM (
              SELECT *, lead(ts) OVER (PARTITION BY id ORDER BY ts) AS next_ts FROM (
                SELECT *, lag(struct(%1$s)) OVER (PARTITION BY id ORDER BY ts) <=> struct(%1$s) AS repeats FROM input)
              WHERE NOT repeats)
            """.formatted(VALUES);

    private SparkHistory() {}

    public static void main(String[] args) throws Exception {
        boolean merge = args[0].equals("merge");
        try (SparkSession spark = LocalSpark.in(args[2])
                .config("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
                .config("spark.sql.catalog.lake.type", "hadoop")
                .config("spark.sql.catalog.lake.warehouse", args[2] + "/lake")
                .getOrCreate()) {
            spark.sql("""
                    CREATE TABLE lake.shop.history (id BIGINT, %s, valid_from TIMESTAMP, valid_to TIMESTAMP, is_current BOOLEAN)
                    USING iceberg %s TBLPROPERTIES (
                      'format-version' = '3', 'write.merge.mode' = 'merge-on-read', 'write.spark.fanout.enabled' = 'true',
                      'write.distribution-mode' = 'none', 'write.merge.distribution-mode' = 'none')
                    """.formatted(String.join(", ", TYPED), merge ? "PARTITIONED BY (is_current)" : ""));
            if (merge) {
                files(args[1], "events").forEach(file -> merge(spark, file));
            } else {
                read(spark, args[1] + "/events")
                        .selectExpr("*", "false AS stored")
                        .createOrReplaceTempView("input");
                spark.sql(VERSIONS).drop("stored").writeTo("lake.shop.history").append();
            }
            System.out.println("seconds " + ManagementFactory.getRuntimeMXBean().getUptime() / 1000.0);
            Row sum = spark.sql("""
                    SELECT sum(CAST(conv(left(md5(concat_ws('|', id, %s, unix_micros(valid_from),
                      nvl(unix_micros(valid_to), -1), is_current)), 15), 16, 10) AS DECIMAL(28)))
                    FROM lake.shop.history""".formatted(VALUES)).first();
            System.out.println("checksum " + sum.get(0));
            for (String file : merge ? files(args[1], "batches") : List.<String>of()) {
                long start = System.nanoTime();
                merge(spark, file);
                System.out.println("batch " + (System.nanoTime() - start) / 1e9);
            }
        }
    }

    /** The events and the MERGE's source are each computed once, and only the batch's keys are read from the table. */
    private static void merge(SparkSession spark, String file) {
        read(spark, file).localCheckpoint(true).createOrReplaceTempView("events");
        spark.sql("""
                SELECT id, ts, %1$s, false AS stored FROM events
                UNION ALL
                SELECT /*+ BROADCAST(touched) */ id, valid_from, %1$s, true
                FROM (SELECT * FROM lake.shop.history WHERE is_current) present
                LEFT SEMI JOIN (SELECT id FROM events) touched USING (id)""".formatted(VALUES)).createOrReplaceTempView("input");
        spark.sql(VERSIONS)
                .where("NOT (stored AND is_current)")
                .drop("stored")
                .localCheckpoint(true)
                .createOrReplaceTempView("edits");
        spark.sql("""
                MERGE INTO lake.shop.history history USING (SELECT /*+ SHUFFLE_HASH(edits) */ * FROM edits) edit
                ON history.is_current = true AND history.id = edit.id AND history.valid_from = edit.valid_from
                WHEN MATCHED THEN UPDATE SET is_current = false, valid_to = edit.valid_to
                WHEN NOT MATCHED THEN INSERT *""");
        spark.sparkContext().getPersistentRDDs().values().foreach(kept -> kept.unpersist(false));
    }

    private static Dataset<Row> read(SparkSession spark, String path) {
        return spark.read()
                .option("mode", "FAILFAST")
                .schema("id BIGINT, ts TIMESTAMP, " + String.join(", ", TYPED))
                .json(path);
    }

    private static List<String> files(String workload, String part) {
        return Arrays.stream(new File(workload, part).listFiles())
                .map(File::getPath)
                .sorted()
                .toList();
    }
}
