package io.annals.core.row;

import static java.util.Objects.requireNonNullElse;

import java.io.Serializable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Which field a column of the journal holds, and whether it is masked. It is stored as the column's comment, so that it
 * changes together with the schema. A column with no comment holds the field of its own name, or whichever is declared.
 *
 * @param maskKey the id of the key that its values are masked with, or null
 * @param anyType whether it is text that takes values of any type, because a migration has found no other type for them all
 */
public record ColumnSource(String field, @Nullable String maskKey, boolean anyType) implements Serializable {
    private static final Pattern COMMENT =
            Pattern.compile("(?s)(?:Masked with the key (\\w+)\\. )?(Any type as text\\. )?From the field (.*)");

    public ColumnSource(String field, @Nullable String maskKey) {
        this(field, maskKey, false);
    }

    public static ColumnSource of(NestedField column) {
        Matcher comment = COMMENT.matcher(requireNonNullElse(column.doc(), ""));
        return comment.matches()
                ? new ColumnSource(comment.group(3), comment.group(1), comment.group(2) != null)
                : new ColumnSource(column.name(), null);
    }

    /** A column that has this source. */
    public NestedField column(String name, Type type) {
        String comment = (maskKey == null ? "" : "Masked with the key " + maskKey + ". ")
                + (anyType ? "Any type as text. " : "") + "From the field " + field;
        return NestedField.optional(0, name, type, maskKey == null && !anyType && name.equals(field) ? null : comment);
    }

    /** Whether a column holds the same field. */
    public boolean isFieldOf(NestedField column) {
        return Names.fold(field).equals(Names.fold(of(column).field));
    }
}
