package io.annals.core.journal;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.core.row.ColumnSource;
import io.annals.core.row.Names;
import io.annals.core.row.TableSchema;
import java.io.Serializable;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Says that some keys have been erased, or that some columns are null in the rows that have certain values.
 *
 * @param hashes 32 bytes for each key or value: the SHA-256 of the salt and the fields' values, which are encoded as a key is
 */
public record Erasure(Origin origin, Details details, byte[] hashes) implements ControlEntry {
    /**
     * The note of its entry in the journal.
     *
     * @param salt in hex
     * @param fields those whose values are hashed. Formats 1 and 2 have none, which means the table's key.
     * @param columns the ones that are null where the fields have such values. With none, the whole record is left out.
     * @param inheritedFrom the table that the erasure was made in, unless it is this one
     */
    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    public record Details(
            @JsonProperty("salt") String salt,
            @JsonProperty("fields") List<Field> fields,
            @JsonProperty("columns") List<Field> columns,
            @JsonProperty("inheritedFrom") @Nullable String inheritedFrom)
            implements Serializable {
        public Details {
            fields = requireNonNullElse(fields, List.of());
            columns = requireNonNullElse(columns, List.of());
        }

        /** The same erasure, with each of its fields changed. */
        public Details map(UnaryOperator<Field> change) {
            return new Details(
                    salt,
                    fields.stream().map(change).toList(),
                    columns.stream().map(change).toList(),
                    inheritedFrom);
        }
    }

    /**
     * A field of the records, as it was read when the erasure was made.
     *
     * @param column the table's column for it. It is empty if there is none, and null if the table may add one by itself.
     * @param from the field's names, of which the first that a record has counts
     * @param type Iceberg's name of the type that it was read as
     * @param maskKey the id of the key that its values were then masked with, or null
     * @param expr the digest of the expression that computed its values, or null if they were taken as they are
     */
    public record Field(
            @JsonProperty("column") @Nullable String column,
            @JsonProperty("from") List<String> from,
            @JsonProperty("type") String type,
            @JsonProperty("maskKey") @Nullable String maskKey,

            @JsonProperty("expr") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String expr)
            implements Serializable {
        /** A column as a table stores it. */
        public static Field of(Types.NestedField column) {
            ColumnSource source = ColumnSource.of(column);
            return new Field(
                    column.name(), List.of(source.field()), column.type().toString(), source.maskKey(), null);
        }

        public Field inColumn(@Nullable String name) {
            return new Field(name, from, type, maskKey, expr);
        }

        /** The type of the values that were hashed. */
        public Type hashedType() {
            return maskKey == null ? Types.fromPrimitiveString(type) : Types.StringType.get();
        }

        public boolean hasName(String field) {
            return from.stream().map(Names::fold).anyMatch(Names.fold(field)::equals);
        }

        /** The place of its column in a table's rows, or -1. */
        public int indexIn(TableSchema schema) {
            return column != null
                    ? schema.indexOf(column)
                    : IntStream.range(0, schema.columns().size())
                            .filter(index -> hasName(
                                    ColumnSource.of(schema.columns().get(index)).field()))
                            .findFirst()
                            .orElse(-1);
        }
    }

    /** Whether the rows stay, and only some of their columns are erased. */
    public boolean isOfColumns() {
        return !details.columns.isEmpty();
    }

    public Erasure with(Details other) {
        return new Erasure(origin, other, hashes);
    }
}
