package io.annals.core.row;

import java.util.Arrays;
import org.apache.iceberg.StructLike;
import org.jspecify.annotations.Nullable;

/** A row of values in Iceberg's internal representation. */
public record Struct(@Nullable Object[] values) implements StructLike {
    public Struct(int size) {
        this(new Object[size]);
    }

    @Override
    public int size() {
        return values.length;
    }

    @Override
    public <T> @Nullable T get(int position, Class<T> type) {
        return type.cast(values[position]);
    }

    @Override
    public <T> void set(int position, @Nullable T value) {
        values[position] = value;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Struct that && Arrays.equals(values, that.values);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(values);
    }
}
