package io.annals.store.parquet;

import org.apache.iceberg.FieldMetrics;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Iceberg's statistics of a FLOAT or DOUBLE column. */
final class FloatMetrics {
    private final int id;
    private final Type type;
    private long values;
    private long nulls;
    private long nans;
    private double min = Double.POSITIVE_INFINITY;
    private double max = Double.NEGATIVE_INFINITY;

    FloatMetrics(int id, Type type) {
        this.id = id;
        this.type = type;
    }

    void add(Number number) {
        double value = number.doubleValue();
        values++;
        if (Double.isNaN(value)) {
            nans++;
        } else {
            min = Math.min(min, value);
            max = Math.max(max, value);
        }
    }

    void addNull() {
        values++;
        nulls++;
    }

    FieldMetrics<?> build() {
        return new FieldMetrics<>(id, values, nulls, nans, bound(min), bound(max), type);
    }

    private @Nullable Number bound(double value) {
        return values == nulls + nans
                ? null
                : type instanceof Types.FloatType ? (Number) (float) value : (Number) value;
    }
}
