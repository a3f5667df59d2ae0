package io.annals.peers;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.spark.sql.SparkSession;

/** Runs statements on the embedded catalog in a folder, and prints each row as a statement's number and its JSON. */
public final class SparkQueries {
    private SparkQueries() {}

    public static void main(String[] args) {
        try (SparkSession spark = LocalSpark.in(args[0])
                .config("spark.sql.jsonGenerator.ignoreNullFields", "false")
                .config("spark.sql.catalog.annals", "org.apache.iceberg.spark.SparkCatalog")
                .config("spark.sql.catalog.annals.type", "jdbc")
                .config("spark.sql.catalog.annals.uri", "jdbc:sqlite:" + args[0] + "/warehouse/catalog.db")
                .config("spark.sql.catalog.annals.warehouse", args[0] + "/warehouse")
                .getOrCreate()) {
            for (int i = 1; i < args.length; i++) {
                for (String row : spark.sql(args[i]).toJSON().collectAsList()) {
                    System.out.println(i + " " + row);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
