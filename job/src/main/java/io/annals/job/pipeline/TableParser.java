package io.annals.job.pipeline;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.connectors.formats.value.TimeReader;
import io.annals.connectors.iceberg.catalog.Partitioning;
import io.annals.connectors.iceberg.catalog.TableDefinition;
import io.annals.connectors.iceberg.maintenance.Maintenance;
import io.annals.connectors.iceberg.maintenance.SnapshotExpiry;
import io.annals.core.row.Micros;
import io.annals.core.row.Tracking;
import io.annals.core.row.Validity;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.util.TimeUtils;
import org.jspecify.annotations.Nullable;

/** Reads one table's settings, and checks them against each other. */
public final class TableParser {
    public static final List<String> SETTINGS = List.of(
            "topic",
            "format",
            "columns",
            "key",
            "time",
            "sequence",
            "track",
            "untracked",
            "untracked-values",
            "delete-when",
            "until",
            "partial-updates",
            "scd",
            "names",
            "open-end",
            "time-zone",
            "time-unit",
            "time-format",
            "csv",
            "debezium",
            "max-future",
            "on-bad-record",
            "partition-by",
            "properties");
    public static final List<String> NAMES = List.of("valid-from", "valid-to", "is-current", "version-id");

    static final String A_DURATION = "a duration such as 30s, 12h or 1d.";

    private static final Set<String> OF_VERSIONS =
            Set.of("names", "open-end", "track", "untracked", "untracked-values");
    private static final Set<String> OWN_PROPERTIES = Set.of(Maintenance.ENABLED, SnapshotExpiry.MAX_SNAPSHOTS);
    static final Set<String> RESERVED_COLUMNS =
            Set.of("_file", "_pos", "_deleted", "_spec_id", "_partition", "_row_id", "_last_updated_sequence_number");

    private enum UntrackedValues {
        FIRST,
        LATEST
    }

    private final YamlValue table;
    private final Function<String, YamlValue> settings;
    private final List<InputOptions.Column> columns = new ArrayList<>();

    TableParser(YamlValue table, Function<String, YamlValue> settings) {
        this.table = table;
        this.settings = settings;
    }

    TableSpec parse() {
        if (!table.name().matches("[\\p{L}\\p{N}_-]+(\\.[\\p{L}\\p{N}_-]+)+")) {
            table.problem("'" + table.name() + "' is not a table's name. Write namespace.table, such as shop.customers,"
                    + " with letters, digits, _ and -.");
        }
        Map<String, String> properties = properties();
        readColumns("3".equals(properties.get("format-version")));
        List<String> key = key();
        Validity validity = validity();
        long openEnd = validity == null ? Micros.NONE : validity.openEnd();
        InputOptions options = InputOptionsParser.parse(settings, columns, openEnd);
        List<String> topics = get("topic").texts().stream().distinct().toList();
        if (!topics.isEmpty() && options.time() == null && !options.format().isDebezium()) {
            table.problem(table.name() + " reads changes, and so needs 'time': the field that says when each happened,"
                    + " or " + InputOptions.KAFKA_TIMESTAMP + ".");
        }
        TableDefinition definition = new TableDefinition(
                table.name(),
                ColumnTypes.stored(columns),
                key,
                validity,
                tracking(options, key, validity),
                get("partition-by").texts().stream().map(Partitioning::parse).toList(),
                properties);
        checkPartitioning(definition);
        return new TableSpec(definition, options, topics, get("on-bad-record").choice(OnBadRecord.REJECT));
    }

    static Duration duration(String text) {
        if (!text.matches("\\d+\\s*[a-zA-Z]+")) {
            throw new IllegalArgumentException("No unit");
        }
        return TimeUtils.parseDuration(text);
    }

    private YamlValue get(String key) {
        return settings.apply(key);
    }

    private void readColumns(boolean format3) {
        for (YamlValue entry : get("columns").entries()) {
            Function<String, YamlValue> parts =
                    entry.isMap() ? entry.section("a column", List.of("type", "from")) : null;
            YamlValue typeSetting = parts == null ? entry : parts.apply("type");
            if (!typeSetting.isSet()) {
                entry.problem("the column '" + entry.name() + "' needs a type, such as STRING.");
            }
            LogicalType type = requireNonNullElse(typeSetting.parse(ColumnTypes::parse, null), new BigIntType());
            if (ColumnTypes.needsFormat3(type) && !format3) {
                entry.problem(entry.name()
                        + ": nanoseconds need 'format-version: 3' under 'properties'. Or use precision 6.");
            }
            if (entry.name().isBlank()
                    || RESERVED_COLUMNS.contains(entry.name())
                    || entry.name().contains(".")) {
                entry.problem(
                        "'" + entry.name() + "' cannot be a column's name. Choose another, and name the field with"
                                + " 'from', as in city: {type: STRING, from: address.city}.");
            } else if (names().stream().anyMatch(entry.name()::equalsIgnoreCase)) {
                entry.problem("'" + entry.name() + "' differs from another column only in letter case. Rename one.");
            } else {
                columns.add(new InputOptions.Column(
                        entry.name(),
                        type,
                        parts == null ? entry.name() : parts.apply("from").text(entry.name())));
            }
        }
        if (!get("columns").isSet()
                || (get("columns").isMap() && get("columns").entries().isEmpty())) {
            table.problem(table.name() + " needs 'columns', such as {id: BIGINT, name: STRING}.");
        }
    }

    private List<String> key() {
        if (get("key").items().isEmpty()) {
            table.problem(table.name() + " needs a 'key': the columns that say which thing a row is about.");
        }
        List<String> key = columnsNamedBy(get("key"), null);
        for (InputOptions.Column column : columns) {
            if (key.contains(column.name()) && !ColumnTypes.canBeKey(column.type())) {
                get("key")
                        .problem(column.name() + " cannot be part of the key: Iceberg allows no floating-point or"
                                + " nested type there. Use DECIMAL, or read one field with 'from'.");
            }
        }
        return key;
    }

    /** The columns that a list names. {@code alsoAllowed} is a field that it may name without being a column. */
    private List<String> columnsNamedBy(YamlValue list, @Nullable String alsoAllowed) {
        Set<String> found = new LinkedHashSet<>();
        for (YamlValue item : list.items()) {
            String name = item.text("");
            Optional<String> column =
                    names().stream().filter(name::equalsIgnoreCase).findAny();
            column.ifPresent(found::add);
            if (column.isEmpty() && !name.equalsIgnoreCase(alsoAllowed) && !columns.isEmpty()) {
                item.problem(
                        "'" + name + "' in '" + list.name() + "' is not a column. " + Spelling.hint(name, names()));
            }
        }
        return List.copyOf(found);
    }

    private @Nullable Validity validity() {
        String scd = get("scd").text("2");
        if (scd.equals("1")) {
            // The same settings under 'defaults' are meant for the other tables.
            table.entries().stream()
                    .filter(own -> OF_VERSIONS.contains(own.name()))
                    .forEach(own ->
                            own.problem("'" + own.name() + "' does not go with 'scd: 1', which keeps no versions."));
            return null;
        } else if (!scd.equals("2")) {
            get("scd").problem("scd is 1 (the latest values) or 2 (every version).");
        }
        Function<String, YamlValue> names = get("names").section("names", NAMES);
        Stream.of("valid-from", "valid-to")
                .map(names)
                .filter(name -> name.isWritten() && !name.isSet())
                .forEach(name ->
                        name.problem(name.name() + " cannot be left out. For a table with no validity, use 'scd: 1'."));
        Validity validity = new Validity(
                names.apply("valid-from").text("valid_from"),
                names.apply("valid-to").text("valid_to"),
                names.apply("is-current").isWritten()
                        ? names.apply("is-current").text()
                        : "is_current",
                names.apply("version-id").text(),
                openEnd());
        Set<String> taken = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        taken.addAll(names());
        taken.addAll(RESERVED_COLUMNS);
        for (String name : validity.names()) {
            if (!taken.add(name) || name.isBlank() || name.contains(".")) {
                get("names")
                        .problem(
                                "'" + name + "' cannot name a validity column: it is taken, or has a dot. Annals adds"
                                        + " these columns itself, so remove it from 'columns', or choose another under 'names'.");
            }
        }
        return validity;
    }

    private long openEnd() {
        YamlValue setting = get("open-end");
        if (!setting.isSet()) {
            return setting.isWritten() ? Micros.NONE : Micros.END_OF_TIME;
        }
        TimeReader utc = new TimeReader(new InputOptions.Times(ZoneOffset.UTC, null, null));
        Long end = setting.parse(text -> Micros.of(utc.instant(text)), "null, or a time such as 9999-12-31.");
        return requireNonNullElse(end, Micros.END_OF_TIME);
    }

    private Tracking tracking(InputOptions options, List<String> key, @Nullable Validity validity) {
        if (validity == null) {
            return new Tracking(names(), List.of(), List.of(), true, false, Micros.NONE);
        }
        YamlValue track = get("track");
        if (track.isSet() && get("untracked").isSet()) {
            track.problem("'track' and 'untracked' say the same thing in two ways. Keep one.");
        }
        Set<String> untracked = new HashSet<>(columnsNamedBy(get("untracked"), options.until()));
        if (track.isSet()) {
            untracked.addAll(names());
            columnsNamedBy(track, options.until()).forEach(untracked::remove);
        } else {
            Stream.of(
                            Stream.ofNullable(options.time()),
                            Stream.ofNullable(options.until()),
                            options.sequence().stream(),
                            options.deleteWhen().keySet().stream())
                    .flatMap(fields -> fields)
                    .flatMap(field -> InputOptions.columnOf(columns, field).stream())
                    .forEach(column -> untracked.add(column.name()));
        }
        key.forEach(untracked::remove);
        return new Tracking(
                names().stream().filter(name -> !untracked.contains(name)).toList(),
                names().stream().filter(untracked::contains).toList(),
                List.of(),
                get("untracked-values").choice(UntrackedValues.FIRST) == UntrackedValues.LATEST,
                track.texts().stream().anyMatch(name -> name.equalsIgnoreCase(options.until())),
                validity.openEnd());
    }

    private Map<String, String> properties() {
        get("properties").properties().forEach((name, setting) -> {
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
            } else if (name.equals(Maintenance.ENABLED) && !value.matches("true|false")) {
                setting.problem(name + " is true or false.");
            }
        });
        return get("properties").values(",");
    }

    private void checkPartitioning(TableDefinition definition) {
        if (definition.partitionBy().isEmpty()) {
            return;
        }
        List<String> all = new ArrayList<>(names());
        all.addAll(
                definition.validity() == null
                        ? List.of()
                        : definition.validity().names());
        List<String> unknown = definition.partitionBy().stream()
                .map(Partitioning::column)
                .filter(column -> !all.contains(column))
                .toList();
        unknown.forEach(column -> get("partition-by")
                .problem("'" + column + "' in 'partition-by' is not a column, nor a transform in quotes such as"
                        + " \"bucket(16, id)\". " + Spelling.hint(column, all)));
        try {
            if (unknown.isEmpty() && all.stream().distinct().count() == all.size()) {
                Partitioning.spec(definition.initialHistorySchema(), definition.partitionBy());
            }
        } catch (RuntimeException e) {
            get("partition-by").problem("Iceberg cannot partition in this way: " + e.getMessage());
        }
    }

    private List<String> names() {
        return columns.stream().map(InputOptions.Column::name).toList();
    }
}
