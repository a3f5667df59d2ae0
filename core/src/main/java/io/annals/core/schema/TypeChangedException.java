package io.annals.core.schema;

import io.annals.core.problem.UserException;
import io.annals.core.row.ColumnSource;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.types.Types;

/** Fields have come with types or values that their columns cannot take, so the table must wait for {@code annals migrate}. */
public final class TypeChangedException extends UserException {
    private final String problem;
    private final ArrayList<SourceField> fields;

    /** The problem is a sentence with no value in it. The fields have the types that a migration must make room for. */
    public TypeChangedException(String problem, List<SourceField> fields) {
        super(problem + " Run 'annals migrate PIPELINE' to store " + (fields.size() == 1 ? "the field" : "these fields")
                + " as STRING. For another type, first declare it in 'columns', with 'new-columns: add'.");
        this.problem = problem;
        this.fields = new ArrayList<>(fields);
    }

    /** For a column whose type has no equal of one value. Only text is sure to hold that. */
    public static TypeChangedException ofValue(String field, String type) {
        return new TypeChangedException(
                "the field " + field + " has a value that " + type + " cannot hold exactly.",
                List.of(new SourceField(new ColumnSource(field, null), Types.StringType.get())));
    }

    public List<SourceField> fields() {
        return fields;
    }

    public TypeChangedException at(String place) {
        return new TypeChangedException(place + ": " + problem, fields);
    }
}
