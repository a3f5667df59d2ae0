package io.annals.core;

import io.annals.core.row.Micros;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Tracking;
import io.annals.core.row.Validity;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.iceberg.types.Types;

/** What the tests of this module start from. */
public final class Examples {
    private Examples() {}

    /** Seeded anew, or by -Dseed. The seed is printed, so that a failure can be had again. */
    public static Random random(String test) {
        long seed = Long.getLong("seed", new Random().nextLong());
        System.out.println(test + " runs with -Dseed=" + seed);
        return new Random(seed);
    }

    /** A table with the key {@code id} and the tracked column {@code v}. */
    public static TableSchema table() {
        return new TableSchema(
                Types.StructType.of(
                        Types.NestedField.optional(1, "id", Types.LongType.get()),
                        Types.NestedField.optional(2, "v", Types.LongType.get())),
                List.of("id"),
                Validity.of("valid_from", "valid_to"),
                new Tracking(List.of("id", "v"), List.of(), List.of(), false, false, Micros.NONE, null, null, null));
    }

    public static byte[] row(long... values) {
        RowBuilder row = new RowBuilder();
        LongStream.of(values).forEach(row::add);
        return row.build();
    }
}
