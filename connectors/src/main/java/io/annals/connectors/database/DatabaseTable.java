package io.annals.connectors.database;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiPredicate;

/**
 * A table or a view of the source's database.
 *
 * @param schema in MySQL the database's name; empty where there are no schemas
 */
public record DatabaseTable(String schema, String name, boolean isView) {
    /** As Debezium's settings and {@code source-table} have it, such as {@code public.orders}. */
    @Override
    public String toString() {
        return schema.isEmpty() ? name : schema + "." + name;
    }

    /** Whether a {@code source-table} names this, with or without SQL's quotes, and perhaps without the schema that is the default. */
    boolean isNamed(String written, String defaultSchema, BiPredicate<String, String> same) {
        List<String> spellings = new ArrayList<>();
        for (String own : spellings(name)) {
            spellings(schema).forEach(prefix -> spellings.add(prefix + "." + own));
            if (schema.equals(defaultSchema)) {
                spellings.add(own);
            }
        }
        return spellings.stream().anyMatch(spelling -> same.test(spelling, written));
    }

    static String quote(String identifier, String mark) {
        return mark + identifier.replace(mark, mark + mark) + mark;
    }

    private static List<String> spellings(String identifier) {
        return List.of(identifier, quote(identifier, "\""), quote(identifier, "`"));
    }
}
