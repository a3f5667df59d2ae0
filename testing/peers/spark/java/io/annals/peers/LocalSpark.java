package io.annals.peers;

import org.apache.spark.sql.SparkSession;

/** Spark in this process, on loopback, with Iceberg's SQL extensions. */
final class LocalSpark {
    private LocalSpark() {}

    static SparkSession.Builder in(String folder) {
        String cores = Integer.toString(Runtime.getRuntime().availableProcessors());
        return SparkSession.builder()
                .master("local[" + cores + "]")
                .config("spark.ui.enabled", "false")
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.driver.bindAddress", "127.0.0.1")
                .config("spark.local.dir", folder + "/spark")
                .config("spark.sql.warehouse.dir", folder + "/warehouse")
                .config("spark.sql.session.timeZone", "UTC")
                .config("spark.sql.shuffle.partitions", cores)
                .config("spark.sql.extensions", "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions");
    }
}
