package io.annals.core.schema;

import io.annals.core.row.ColumnSource;
import io.annals.core.row.Sighting;
import java.io.Serializable;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A field that some record has, and what a table must store of it before it takes that record: a column of a type, or
 * the sighting of a private field.
 */
public record SourceField(
        ColumnSource source, Type type, @Nullable Sighting sighting) implements Serializable {
    public SourceField(ColumnSource source, Type type) {
        this(source, type, null);
    }

    public static SourceField sighted(String path, Sighting sighting) {
        return new SourceField(new ColumnSource(path, null), Types.UnknownType.get(), sighting);
    }

    public boolean isColumn() {
        return sighting == null;
    }
}
