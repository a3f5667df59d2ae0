package io.annals.testing.model;

import java.util.List;
import java.util.Random;

/**
 * The settings of a test's table. {@code partial} is null, "absent" or "null-or-absent". {@code connector} is that of
 * Debezium's events, or null for plain ones. {@code where} is null or one of {@link #FILTERS}.
 */
public record Shape(
        String partial,
        boolean until,
        boolean trackUntil,
        boolean latest,
        boolean scd1,
        String connector,
        boolean optional,
        Integer firstFrom,
        List<Integer> restores,
        boolean completeSnapshots,
        String where) {
    /** A null fails the first, and passes the second. */
    public static final List<String> FILTERS = List.of("a <> 'y'", "a IS DISTINCT FROM 'y'");

    public Shape(String partial, boolean until, boolean trackUntil, boolean latest, boolean scd1, String connector) {
        this(partial, until, trackUntil, latest, scd1, connector, false, null, List.of(), false, null);
    }

    /** The same, with {@code snapshots: complete}. */
    public Shape withCompleteSnapshots() {
        return new Shape(
                partial, until, trackUntil, latest, scd1, connector, optional, firstFrom, restores, true, where);
    }

    /** The same, for a source whose log positions started over at these hours. */
    public Shape restoredAt(List<Integer> hours) {
        return new Shape(
                partial,
                until,
                trackUntil,
                latest,
                scd1,
                connector,
                optional,
                firstFrom,
                hours,
                completeSnapshots,
                where);
    }

    public Shape filtered(String filter) {
        return new Shape(
                partial,
                until,
                trackUntil,
                latest,
                scd1,
                connector,
                optional,
                firstFrom,
                restores,
                completeSnapshots,
                filter);
    }

    /** The same, perhaps with a filter. */
    public Shape filtered(Random random) {
        return filtered(random.nextInt(3) == 0 ? FILTERS.get(random.nextInt(2)) : null);
    }

    /** The same, perhaps with b as an optional column, with first versions that start early, and with a filter. */
    public Shape varied(Random random) {
        return new Shape(
                        partial,
                        until,
                        trackUntil,
                        latest,
                        scd1,
                        connector,
                        !until && random.nextBoolean(),
                        scd1 || random.nextBoolean() ? null : random.nextInt(6) - 3,
                        restores,
                        completeSnapshots,
                        null)
                .filtered(random);
    }

    public static final Shape PLAIN = new Shape(null, false, false, false, false, null);

    public static Shape random(Random random) {
        int kind = random.nextInt(8);
        boolean scd1 = random.nextInt(7) == 0;
        String partial = kind == 0 ? "absent" : kind == 1 ? "null-or-absent" : null;
        boolean trackUntil = kind == 2 && !scd1 && random.nextBoolean();
        return new Shape(
                partial,
                kind == 2,
                trackUntil,
                scd1 || random.nextBoolean(),
                scd1,
                kind == 3 ? "postgresql" : kind == 4 || kind == 5 ? "mariadb" : null);
    }

    /** Whether no record leaves b out. Otherwise what an erasure by b destroys depends on the order of arrival. */
    public boolean alwaysHasB() {
        return partial == null && !optional;
    }

    public boolean debezium() {
        return connector != null;
    }

    /** The table's settings, as YAML on one line and without the braces. */
    public String settings() {
        return settings(false);
    }

    /** The same, perhaps with b as text. Its values read alike in both types, so the model need not know of a migration. */
    public String settings(boolean textual) {
        String type = textual ? "STRING" : "INT";
        return "columns: {id: INT, a: STRING, b: " + (optional ? "{type: " + type + ", optional: true}" : type)
                + ", u: INT}, key: [id], "
                + (firstFrom == null ? "" : "first-version-from: " + Fact.instant(firstFrom) + ", ")
                + (debezium()
                        ? "format: debezium-json, restores: "
                                + restores.stream().map(Fact::instant).toList()
                        : "time: at, sequence: [rev], delete-when: {op: [D]}")
                + (completeSnapshots ? ", snapshots: complete" : "")
                + (partial == null ? "" : ", partial-updates: " + partial)
                + (until ? ", until: ends" : "") + (where == null ? "" : ", where: \"" + where + "\"")
                + (scd1
                        ? ", scd: 1"
                        : ", open-end: null, track: [a, b" + (trackUntil ? ", ends]" : "]") + ", untracked-values: "
                                + (latest ? "latest" : "first"));
    }
}
