package io.annals.connectors.formats.value;

import com.fasterxml.jackson.annotation.JsonValue;
import io.annals.core.row.Names;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.jspecify.annotations.Nullable;

/**
 * A column, and the input fields or dotted paths that it is read from. The first that a record has counts.
 *
 * @param type what the value is read as. A masked one is then stored as text.
 * @param maskKey the id of the key that it is masked with, or null
 * @param expression what computes its value, or null if it takes its field as it is
 */
public record Column(
        String name,
        LogicalType type,
        List<String> fields,
        Use use,
        @Nullable String maskKey,
        @Nullable Expression expression)
        implements Serializable {
    /** How a column came to take its field. */
    public enum Use {
        DECLARED,
        /** Declared, and as before in a record that lacks it. */
        OPTIONAL,
        /** Declared, and null in a record or a file that lacks it. */
        NULL_IF_MISSING,
        /** The table has added it. As a STRING it takes any value, a nested one as JSON. */
        ADDED,
        /** It is null in these records: a declared column has taken its field, or format 2 has added it for another type of that field. */
        OTHER_TYPE;

        /** Whether the pipeline file says what a record that lacks the field means. */
        public boolean mayBeMissing() {
            return this == OPTIONAL || this == NULL_IF_MISSING;
        }
    }

    public Column(String name, LogicalType type, String from) {
        this(name, type, List.of(from), Use.DECLARED, null);
    }

    public Column(String name, LogicalType type, List<String> fields, Use use, @Nullable String maskKey) {
        this(name, type, fields, use, maskKey, null);
    }

    /** The fields that its value comes from, each as a column that takes its field as it is. */
    public List<Column> inputs() {
        return expression == null ? List.of(this) : expression.inputs();
    }

    /** Whether it takes a field, as it is or through its expression. */
    public boolean uses(String field) {
        return expression == null ? reads(field) : expression.reads(field);
    }

    public boolean isDeclared() {
        return use == Use.DECLARED || use.mayBeMissing();
    }

    public String from() {
        return fields.get(0);
    }

    /** Whether it takes a field as it is. */
    public boolean reads(String field) {
        return expression == null && fields.stream().map(Names::fold).anyMatch(Names.fold(field)::equals);
    }

    /**
     * Whether it holds all of an object that it reads. A STRING from {@code [name.common, name]} does not: it takes name
     * where that is text, and only one field where it is an object.
     */
    public boolean takesWhole(String field) {
        return reads(field)
                && (type.isAnyOf(LogicalTypeFamily.CONSTRUCTED, LogicalTypeFamily.COLLECTION)
                        || fields.stream()
                                .takeWhile(choice -> !Names.fold(choice).equals(Names.fold(field)))
                                .noneMatch(choice -> Names.isWithin(choice, field)));
    }

    /** The column that a setting means by a name: the one of that name, or the one read from that field. */
    public static Optional<Column> find(List<Column> columns, String field) {
        List<Column> named = columns.stream()
                .filter(column -> Names.fold(column.name).equals(Names.fold(field)))
                .toList();
        List<Column> reading =
                columns.stream().filter(column -> column.reads(field)).toList();
        // Where columns read both code and Code, the setting's spelling picks one.
        Stream<Column> exact = reading.stream()
                .filter(column -> column.isDeclared() && column.fields.contains(field))
                .filter(any -> reading.containsAll(named) && named.stream().noneMatch(own -> own.name.equals(field)));
        return Stream.of(exact, named.stream(), reading.stream())
                .flatMap(choices -> choices)
                .findFirst();
    }

    /** Its part in a load's fingerprint. */
    @JsonValue
    List<String> json() {
        List<String> parts = new ArrayList<>(List.of(name, type.asSummaryString()));
        parts.addAll(fields);
        if (use == Use.OPTIONAL) {
            parts.add("(optional)");
        } else if (use == Use.NULL_IF_MISSING) {
            parts.add("(null if missing)");
        }
        if (expression != null) {
            parts.add("(expr) " + expression.text());
        }
        return parts;
    }
}
