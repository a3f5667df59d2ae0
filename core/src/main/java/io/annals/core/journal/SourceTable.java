package io.annals.core.journal;

import static java.util.stream.Collectors.joining;

import io.annals.core.Json;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Notes that entries have come from a table of the source. Several such tables feed one history where partitions or shards
 * are routed to one topic, and a {@link Truncate} then ends only the keys of its own table.
 *
 * @param origin that of the first such entry that a run or a file had
 * @param name as {@link #nameOf} gives it
 * @param bySnapshot whether those entries were snapshot reads, and not streamed changes
 */
public record SourceTable(Origin origin, String name, boolean bySnapshot) implements Decoded, ControlEntry {
    private static final int DATABASE = 1;
    private static final int SCHEMA = 2;
    private static final int TABLE = 3;

    public SourceTable withOrigin(Origin other) {
        return new SourceTable(other, name, bySnapshot);
    }

    /** The stored name of a table, as a JSON array. MySQL may spell a table as its statement did, so letter case is dropped. */
    public static String nameOf(
            @Nullable Object connector, @Nullable Object database, @Nullable Object schema, Object table) {
        return Json.write(Stream.of(connector, database, schema, table)
                .map(part -> Objects.toString(part, "").toLowerCase(Locale.ROOT))
                .toList());
    }

    /** The name of the connector that has the table. */
    public String connector() {
        return parts(name).get(0);
    }

    /** The table's schema or, where its database has none, the database; and then its own name. Both are in lower case. */
    public List<String> qualifiedName() {
        List<String> parts = parts(name);
        return List.of(parts.get(parts.get(SCHEMA).isEmpty() ? DATABASE : SCHEMA), parts.get(TABLE));
    }

    /** A name as messages give it, such as {@code shop.public.orders}. */
    public static String describe(String name) {
        return parts(name).stream()
                .skip(DATABASE)
                .filter(part -> !part.isEmpty())
                .collect(joining("."));
    }

    /** Whether one table could be a partition of the other: they are in one database that has schemas, as PostgreSQL's do. */
    public static boolean mayBePartition(String name, String ofOther) {
        List<String> own = parts(name);
        List<String> other = parts(ofOther);
        return own.subList(0, SCHEMA).equals(other.subList(0, SCHEMA))
                && !own.get(SCHEMA).isEmpty()
                && !own.get(TABLE).equals(other.get(TABLE));
    }

    private static List<String> parts(String name) {
        return Arrays.asList(Json.read(name, String[].class));
    }
}
