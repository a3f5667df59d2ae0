package io.annals.store.catalog;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Term;

/** One of Iceberg's partition transforms, of one column. */
public record Partitioning(String transform, int width, String column) implements Serializable {
    private static final Pattern SIZED = Pattern.compile("(?i)(bucket|truncate)\\s*\\(\\s*(\\d{1,9})\\s*,(.+)\\)");
    private static final Pattern PLAIN = Pattern.compile("(?i)(year|month|day|hour|identity)s?\\s*\\((.+)\\)");

    /** Reads {@code bucket(16, id)}, {@code day(valid_from)} and the like, or else a column's name. */
    public static Partitioning parse(String text) {
        Matcher sized = SIZED.matcher(text);
        Matcher plain = PLAIN.matcher(text);
        if (sized.matches()) {
            return of(sized.group(1), Integer.parseInt(sized.group(2)), sized.group(3));
        }
        return plain.matches() ? of(plain.group(1), 0, plain.group(2)) : of("identity", 0, text);
    }

    private static Partitioning of(String transform, int width, String column) {
        return new Partitioning(transform.toLowerCase(Locale.ROOT), width, column.strip());
    }

    /** What Iceberg calls its field, in a new table and when it is added later. No column may have such a name. */
    public List<String> fieldNames() {
        String name = column + "_" + transform.replace("truncate", "trunc");
        return transform.equals("identity") ? List.of() : List.of(name, name + "_" + width);
    }

    /** Throws Iceberg's own exception if a transform does not suit its column. */
    public static PartitionSpec spec(Schema schema, List<Partitioning> fields) {
        PartitionSpec.Builder spec = PartitionSpec.builderFor(schema);
        for (Partitioning field : fields) {
            switch (field.transform) {
                case "bucket" -> spec.bucket(field.column, field.width);
                case "truncate" -> spec.truncate(field.column, field.width);
                case "year" -> spec.year(field.column);
                case "month" -> spec.month(field.column);
                case "day" -> spec.day(field.column);
                case "hour" -> spec.hour(field.column);
                default -> spec.identity(field.column);
            }
        }
        return spec.build();
    }

    /** The edit that makes new files follow another spec, if it differs. Existing files stay as they are. */
    public static Optional<Consumer<Transaction>> edit(PartitionSpec from, PartitionSpec to) {
        List<Term> wanted = terms(to);
        List<Term> present = terms(from);
        Set<String> wantedNames = wanted.stream().map(Term::toString).collect(Collectors.toSet());
        Set<String> presentNames = present.stream().map(Term::toString).collect(Collectors.toSet());
        present.removeIf(term -> wantedNames.contains(term.toString()));
        wanted.removeIf(term -> presentNames.contains(term.toString()));
        if (present.isEmpty() && wanted.isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(table -> {
            UpdatePartitionSpec update = table.updateSpec();
            present.forEach(update::removeField);
            wanted.forEach(update::addField);
            update.commit();
        });
    }

    private static List<Term> terms(PartitionSpec spec) {
        List<Term> terms = new ArrayList<>();
        for (PartitionField field : spec.fields()) {
            terms.add(Expressions.transform(spec.schema().findColumnName(field.sourceId()), field.transform()));
        }
        return terms;
    }
}
