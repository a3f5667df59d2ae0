package io.annals.core;

import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Values that are taken one at a time. A cursor holds nothing that must be closed. */
public interface Cursor<T> {
    /** The next value, or null after the last, however often it is asked. */
    @Nullable
    T next();

    /** What a function makes of each value, without the values for which it gives null. */
    default <R> Cursor<R> map(Function<T, @Nullable R> function) {
        return () -> {
            for (T value = next(); value != null; value = next()) {
                R result = function.apply(value);
                if (result != null) {
                    return result;
                }
            }
            return null;
        };
    }

    default void forEach(Consumer<T> out) {
        for (T value = next(); value != null; value = next()) {
            out.accept(value);
        }
    }
}
