package io.annals.job.pipeline;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.value.TimeOptions;
import io.annals.connectors.formats.value.TimeReader;
import io.annals.core.row.Micros;
import io.annals.core.row.Validity;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.compaction.SnapshotExpiry;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;

/** Parses the values of the settings that shape the history table, each by itself. */
public final class HistoryParsers {
    public static final List<String> NAMES =
            List.of("valid-from", "valid-to", "is-current", "version-id", "key-id", "written-at");
    private static final Set<String> OWN_PROPERTIES =
            Set.of(StoredProperties.MAINTENANCE, SnapshotExpiry.MAX_SNAPSHOTS);

    private HistoryParsers() {}

    static int scd(YamlValue value) {
        if (!value.text("2").matches("[12]")) {
            value.problem("scd is 1 (the latest values) or 2 (every version).");
        }
        return value.text("2").equals("1") ? 1 : 2;
    }

    /** The validity columns, with the default open end. */
    static Validity names(YamlValue value) {
        Function<String, YamlValue> names = value.section("names", NAMES);
        Stream.of("valid-from", "valid-to")
                .map(names)
                .filter(name -> name.isWritten() && !name.isSet())
                .forEach(name ->
                        name.problem(name.name() + " cannot be left out. For a table with no validity, use 'scd: 1'."));
        return new Validity(
                names.apply("valid-from").text("valid_from"),
                names.apply("valid-to").text("valid_to"),
                names.apply("is-current").isWritten()
                        ? names.apply("is-current").text()
                        : "is_current",
                names.apply("version-id").text(),
                names.apply("key-id").text(),
                names.apply("written-at").text(),
                Micros.END_OF_TIME);
    }

    static long openEnd(YamlValue value) {
        if (!value.isSet()) {
            return value.isWritten() ? Micros.NONE : Micros.END_OF_TIME;
        }
        Long end = value.parse(
                text -> Micros.of(new TimeReader(TimeOptions.ISO).instant(text)),
                "null, or a time such as 9999-12-31.");
        return requireNonNullElse(end, Micros.END_OF_TIME);
    }

    static Optional<Long> firstVersionFrom(YamlValue value) {
        return Optional.ofNullable(value.parse(new TimeReader(TimeOptions.ISO)::micros, "a time such as 1900-01-01."));
    }

    static Optional<List<Long>> restores(YamlValue value) {
        TimeReader reader = new TimeReader(TimeOptions.ISO);
        List<Long> times = value.items().stream()
                .map(item -> item.parse(reader::micros, "a time such as 2024-01-31T12:00:00Z."))
                .filter(Objects::nonNull)
                .distinct()
                .sorted()
                .toList();
        return value.isSet() ? Optional.of(times) : Optional.empty();
    }

    static Map<String, String> properties(YamlValue all) {
        all.properties().forEach((name, setting) -> {
            String value = setting.text("");
            if (name.startsWith("annals.") && !OWN_PROPERTIES.contains(name)) {
                setting.problem(name + " is not a property that you can set. "
                        + Spelling.hint(name, new TreeSet<>(OWN_PROPERTIES)));
            } else if (name.matches("(?i)(?!.*\\.column\\.).*(password|secret|token|credential).*")) {
                setting.problem(name
                        + " looks like a secret, and all readers of a table see its properties. Move it to 'catalog'.");
            } else if (name.equals("format-version") && !value.matches("[23]")) {
                setting.problem("format-version is 2 or 3.");
            } else if (name.endsWith(".format.default") && !value.equalsIgnoreCase("parquet")) {
                setting.problem("Annals writes Parquet only. Remove " + name + ".");
            } else if (name.equals(SnapshotExpiry.MAX_SNAPSHOTS) && !value.matches("[1-9]\\d{0,8}")) {
                setting.problem(name + " is a whole number from 1 up.");
            } else if (name.equals(StoredProperties.MAINTENANCE) && !value.matches("true|false")) {
                setting.problem(name + " is true or false.");
            }
        });
        return all.values(",");
    }
}
