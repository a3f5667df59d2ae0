package io.annals.store.parquet;

import org.apache.iceberg.DoubleFieldMetrics;
import org.apache.iceberg.FieldMetrics;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Iceberg's statistics of a FLOAT or DOUBLE column. */
final class FloatMetrics {
    private final Type type;
    private final DoubleFieldMetrics.Builder numbers;
    private long nulls;

    FloatMetrics(int id, Type type) {
        this.type = type;
        this.numbers = new DoubleFieldMetrics.Builder(id);
    }

    void add(Number number) {
        numbers.addValue(number.doubleValue());
    }

    void addNull() {
        nulls++;
    }

    FieldMetrics<?> build() {
        FieldMetrics<Double> seen = numbers.build();
        Number min = bound(seen.lowerBound());
        Number max = bound(seen.upperBound());
        return new FieldMetrics<>(seen.id(), seen.valueCount() + nulls, nulls, seen.nanValueCount(), min, max, type);
    }

    private @Nullable Number bound(@Nullable Double value) {
        return value != null && type instanceof Types.FloatType ? (Number) value.floatValue() : value;
    }
}
