package io.annals.ui.page;

import io.annals.core.row.ColumnSource;
import io.annals.core.row.TableSchema;
import io.annals.store.history.HistoryRows;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Makes cells of a table's own values, each by its column's type and mask. */
public final class Columns {
    private final Map<String, Cell.Kind> kinds = new HashMap<>();

    public Columns(TableSchema schema) {
        for (NestedField column : HistoryRows.schema(schema).columns()) {
            NestedField declared = schema.struct().field(column.name());
            Type type = column.type();
            boolean isInstant =
                    type.equals(Types.TimestampType.withZone()) || type.equals(Types.TimestampNanoType.withZone());
            kinds.put(
                    column.name(),
                    declared != null && ColumnSource.of(declared).maskKey() != null
                            ? Cell.Kind.MASKED
                            : isInstant ? Cell.Kind.INSTANT : Cell.Kind.TEXT);
        }
    }

    public Cell cell(String column, @Nullable Object value) {
        return Cell.of(value, kinds.getOrDefault(column, Cell.Kind.TEXT));
    }

    /** One cell for a map of values by their columns, or for null. */
    public Cell parts(@Nullable Object values) {
        if (!(values instanceof Map<?, ?> map)) {
            return Cell.BLANK;
        }
        Map<String, Cell> parts = new LinkedHashMap<>();
        map.forEach((column, value) -> parts.put(column.toString(), cell(column.toString(), value)));
        return Cell.ofParts(parts);
    }
}
