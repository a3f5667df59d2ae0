package io.annals.connectors.formats.value;

import com.fasterxml.jackson.annotation.JsonValue;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.flink.table.types.logical.LogicalType;

/** A column, and the input field or dotted path that it is read from. */
public record Column(String name, LogicalType type, String from) implements Serializable {
    /** The column that a setting means by a name: the one of that name, or the one read from that field. */
    public static Optional<Column> find(List<Column> columns, String field) {
        return columns.stream()
                .filter(column -> fold(column.name).equals(fold(field)))
                .findFirst()
                .or(() -> columns.stream()
                        .filter(column -> fold(column.from).equals(fold(field)))
                        .findFirst());
    }

    /** A name as it is compared: without regard to letter case and surrounding spaces. */
    public static String fold(String name) {
        return name.replace('\u00a0', ' ').strip().toLowerCase(Locale.ROOT);
    }

    /** Its part in a load's fingerprint. */
    @JsonValue
    List<String> json() {
        return List.of(name, type.asSummaryString(), from);
    }
}
