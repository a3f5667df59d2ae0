package io.annals.store.migration;

import io.annals.core.schema.Privacy;
import java.util.List;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** What a migration must ask of the settings that say how a table's input is read. */
public interface InputSettings {
    /** For a migration that only widens numbers, and so reads no value again. */
    InputSettings NONE = new InputSettings() {
        @Override
        public ValueReader reader(NestedField stored, NestedField target, Privacy late) {
            throw new IllegalStateException("A widening reads no value again");
        }

        @Override
        public boolean hasCells(String path) {
            return false;
        }

        @Override
        public String storedPath(String path) {
            return path;
        }

        @Override
        public List<String> sequenceColumns() {
            return List.of();
        }
    };

    /** Reads a stored value as today's pipeline file would read it from the source. Not safe for two threads at once. */
    interface ValueReader {
        /**
         * Throws a {@link UserException} that quotes the value if the new type has no equal of it.
         *
         * @param cell whether the value is from a file that {@linkplain #hasCells has cells}
         */
        @Nullable
        Object read(Object value, boolean cell);
    }

    /** {@code late} has the private names that are newer than the column, whose fields its values may therefore hold. */
    ValueReader reader(NestedField stored, NestedField target, Privacy late);

    /** Whether a file is CSV or a sheet, whose text has conventions of its own for numbers and nulls. */
    boolean hasCells(String path);

    /** A file's path without the values of private fields. */
    String storedPath(String path);

    /** For each part of {@code sequence}, the declared column whose type it is read in, or the empty string. */
    List<String> sequenceColumns();
}
