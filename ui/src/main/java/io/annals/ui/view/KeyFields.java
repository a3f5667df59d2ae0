package io.annals.ui.view;

import io.annals.core.row.ColumnSource;
import io.annals.core.row.Display;
import io.annals.core.row.TableSchema;
import io.annals.job.query.KeyFilter;
import io.annals.ui.page.Address;
import io.annals.ui.page.Cell;
import io.annals.ui.page.Columns;
import io.annals.ui.page.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** A field for each column of a table's key. */
public final class KeyFields {
    private static final String PREFIX = "key.";

    public final List<Field> fields = new ArrayList<>();
    private final Visit visit;
    private final TableSchema schema;
    private final List<String> pairs = new ArrayList<>();
    private final KeyFilter filter;

    /** Where a whole key is needed, an empty field stands for the empty string. In a search it stands for any value. */
    KeyFields(Visit visit, boolean needsWhole) {
        this.visit = visit;
        schema = visit.tables().tableSchema();
        boolean anyGiven = schema.keyNames().stream().anyMatch(name -> visit.address.get(PREFIX + name) != null);
        for (NestedField column : schema.keyColumns()) {
            boolean masked = ColumnSource.of(column).maskKey() != null;
            Field field =
                    visit.field(PREFIX + column.name(), column.name(), masked ? "The plain value, or its mask" : "Key");
            fields.add(field);
            if (field.value.isEmpty()
                    && needsWhole
                    && anyGiven
                    && !column.type().equals(Types.StringType.get())) {
                field.refuse("Give a value for " + column.name() + ".");
            } else if (!field.value.isEmpty() || (needsWhole && anyGiven)) {
                String pair = column.name() + "=" + field.value;
                Optional.ofNullable(field.check(() -> parse(List.of(pair)))).ifPresent(good -> pairs.add(pair));
            }
        }
        filter = parse(pairs);
        // A bookmark may name a column by its former name. To pass over it would answer another question.
        visit.address.parameters().keySet().stream()
                .filter(name -> name.startsWith(PREFIX) && fields.stream().noneMatch(field -> field.name.equals(name)))
                .findFirst()
                .ifPresent(name -> fields.get(0)
                        .refuse("The address gives '" + name.substring(PREFIX.length())
                                + "', which is not part of the key. Type the key here again."));
    }

    /** The address of the key that has some values. */
    static Address link(Visit visit, TableSchema schema, Function<String, @Nullable Object> valueOfColumn) {
        Address address = Section.KEY.of(visit.table().name());
        for (String name : schema.keyNames()) {
            address = address.with(PREFIX + name, Display.text(valueOfColumn.apply(name)));
        }
        return address;
    }

    /** The values that have been given, as --key takes them. */
    List<String> pairs() {
        return pairs;
    }

    KeyFilter filter() {
        return filter;
    }

    /** For an answer that has no row: why a key that exists may not have been found. */
    public String advice() {
        if (pairs.isEmpty()) {
            return "";
        } else if (schema.keyColumns().stream()
                .noneMatch(column -> column.type().equals(Types.StringType.get()))) {
            return visit.table().keyAdvice();
        }
        boolean padded = fields.stream().anyMatch(field -> !field.value.equals(field.value.strip()));
        return (padded
                        ? " The key as typed starts or ends with a space, which counts."
                        : " Letter case counts in a key.")
                + visit.table().keyAdvice();
    }

    public boolean isWhole() {
        return filter.isWhole();
    }

    /** The whole key's address. */
    public Address link() {
        return link(visit, schema, schema.valuesOf(filter.whole())::get);
    }

    /** The whole key's values, as they have been read. */
    public Cell cell() {
        return new Columns(schema).parts(schema.valuesOf(filter.whole()));
    }

    private KeyFilter parse(List<String> some) {
        return new KeyFilter("Key", visit.table(), schema, some);
    }
}
