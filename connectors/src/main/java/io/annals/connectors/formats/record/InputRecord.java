package io.annals.connectors.formats.record;

import io.annals.connectors.formats.value.BadRecordException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One record of any input: a Kafka record, a line or row of a file, or a row of a query. It is parsed when it is first asked for its
 * content, and keeps the result. Its methods throw {@link BadRecordException} if it cannot be parsed.
 */
public interface InputRecord {
    /** Its Kafka timestamp, or the time at which it was loaded, in microseconds. */
    long timestamp();

    /** Its raw value, which for a row is a map from names to raw values. Null for a tombstone. */
    @Nullable
    Object value();

    /** What a reject keeps of it. */
    byte[] raw();

    default boolean isTombstone() {
        return false;
    }

    /** Its Kafka key as a raw value, or null if it has none. */
    default @Nullable Object key() {
        return null;
    }

    /** The schema that came with this very record, if one did. */
    default @Nullable WriterSchema schema() {
        return null;
    }

    /** The wanted fields of its value. A format may have a quicker way to them than through {@link #value}. */
    default @Nullable Object[] fieldValues(Fields wanted) {
        if (!(value() instanceof Map<?, ?> row)) {
            throw new BadRecordException("the value is not a record with fields.");
        }
        return wanted.read(row);
    }

    /** The cells of a row that does not fit its header, in order, by the names that they would have. */
    default Map<String, @Nullable Object> uncheckedCells() {
        return Map.of();
    }

    /** Throws if the record can be read, but where it stands shows that it is probably no data. */
    default void checkIsData() {}

    /** The problem, with any better advice that follows from where the record stands. */
    default BadRecordException explain(BadRecordException problem) {
        return problem;
    }
}
