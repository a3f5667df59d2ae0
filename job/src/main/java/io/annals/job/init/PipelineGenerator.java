package io.annals.job.init;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.annals.connectors.files.FileSample;
import io.annals.connectors.formats.infer.Sample;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.RecordFormat;
import io.annals.connectors.formats.value.ColumnTypes;
import io.annals.core.Json;
import io.annals.core.problem.Secrets;
import io.annals.core.row.Names;
import io.annals.job.pipeline.InputParsers;
import io.annals.job.pipeline.YamlValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes a pipeline file for a sample of input, and marks each guess. Either the topic or the files are null. */
public record PipelineGenerator(
        String table,
        Sample sample,
        @Nullable String topic,
        @Nullable FileSample files,
        Map<String, String> kafka,
        Map<String, String> registry) {
    private static final String GUESSED = "  # guessed";
    private static final Pattern PLAIN = Pattern.compile("(?!(?i:null|true|false)$)[A-Za-z][\\w.<>()`,* -]*(?<! )");

    private static final String DBT = "dbt_(valid_from|valid_to|scd_id|updated_at|is_deleted)";
    private static final List<String> VALIDITY = List.of("valid_from", "valid_to", "is_current");
    private static final List<String> OTHER_VALIDITY = List.of("history_from", "history_to", "history_current");

    /** A field that has a type, and the name of its column. */
    private record Proposal(String name, String type, Sample.Field field) {

        boolean matches(String names, String types) {
            return field.name().strip().matches("(?s)" + names) && type.matches("(?s)" + types);
        }
    }

    public String yaml() {
        List<Sample.Field> all = sample.fields();
        Map<String, Sample.Field> dbt = all.stream()
                .filter(field -> Names.fold(field.name()).matches(DBT))
                .collect(Collectors.toMap(field -> Names.fold(field.name()), field -> field, (one, other) -> one));
        boolean snapshot = files != null
                && dbt.containsKey("dbt_valid_from")
                && dbt.containsKey("dbt_valid_to")
                && requireNonNull(dbt.get("dbt_valid_from")).type() != null;
        Flattened flattened = new Flattened(all);
        List<Sample.Field> fields = all.stream()
                .filter(field -> (!snapshot || !dbt.containsValue(field)) && !flattened.explains(field))
                .toList();
        List<Proposal> columns = columns(fields);
        boolean debezium = sample.format().isDebezium();
        StringJoiner out = start();
        if (debezium && !sample.hasSchema() && !sample.hasDocuments()) {
            out.add(
                            "    # These events have no schema. Dates and times look like numbers in them, and decimals like text:")
                    .add("    # declare each column as the source database does.");
        }
        if (files != null && files.jsonRecords() != null) {
            out.add("    json: {records: " + quoted(files.jsonRecords()) + "}" + GUESSED);
        }
        if (files != null && files.sheet() != null) {
            out.add("    xlsx: {sheet: " + quoted(files.sheet()) + "}" + GUESSED);
        }
        out.add("    columns:");
        columns.forEach(column -> out.add("      " + declaration(column) + remark(column.field)));
        fields.stream()
                .filter(field -> field.type() == null)
                .forEach(field ->
                        out.add("      # Left out, since no one type holds its values: " + quoted(field.name())));
        boolean timed = debezium || flattened.hasTime();
        Optional<Proposal> time = timed ? Optional.empty() : time(columns);
        Sample.Field timeField =
                snapshot ? dbt.get("dbt_valid_from") : time.map(Proposal::field).orElse(null);
        out.add(key(columns, timeField, timed || topic != null));
        if (snapshot) {
            out.add("    # This looks like a dbt snapshot. Load it with --versions.")
                    .add("    names: {valid-from: dbt_valid_from, valid-to: dbt_valid_to, is-current: null}" + GUESSED)
                    .add("    open-end: null" + GUESSED);
            if (dbt.containsKey("dbt_is_deleted")) {
                out.add("    delete-when: {dbt_is_deleted: [\"True\", \"true\"]}" + GUESSED);
            }
        } else if (!timed) {
            out.add(time.map(column ->
                            "    time: " + scalar(column.name) + GUESSED + ": it must say when each change happened")
                    .orElseGet(this::noTime));
            if (time.isPresent() && files != null) {
                out.add(
                        "    # If the files are full extracts whose rows should count at that time, add extract-rows: own-time");
            }
        }
        if (!snapshot && columns.stream().anyMatch(column -> VALIDITY.contains(column.name.toLowerCase(Locale.ROOT)))) {
            out.add("    names: {valid-from: history_from, valid-to: history_to, is-current: history_current}");
        }
        flattened.settings().forEach(setting -> out.add("    " + setting + GUESSED));
        if (columns.stream().anyMatch(column -> column.field.name().equals("_deleted"))) {
            out.add("    # If _deleted marks deletes, add delete-when: {_deleted: [\"true\"]}");
        }
        if (columns.stream().anyMatch(column -> ColumnTypes.needsFormat3(ColumnTypes.parse(column.type)))) {
            out.add("    properties: {format-version: 3}  # for nanoseconds; not every reader has it");
        }
        return out.toString();
    }

    /** The short form, for a topic with a star. */
    public String patternYaml() {
        StringJoiner out = start().add("    columns: auto");
        if (!sample.hasSchema()) {
            out.add("    # Records that have no schema give STRING columns.");
        }
        if (!sample.format().isDebezium()) {
            out.add(noTime());
        }
        return out.toString();
    }

    private StringJoiner start() {
        StringJoiner out = new StringJoiner("\n", "", "\n");
        section("kafka", kafka, out);
        section("schema-registry", registry, out);
        out.add("tables:").add("  " + scalar(table) + ":");
        if (topic != null) {
            out.add("    topic: " + scalar(topic));
        }
        if (sample.format() != RecordFormat.JSON) {
            out.add("    format: " + YamlValue.label(sample.format()));
        }
        return out;
    }

    /** A name that Iceberg reserves, or that differs from another only in letter case, gets an underscore at its end. */
    private static List<Proposal> columns(List<Sample.Field> fields) {
        Set<String> taken = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        taken.addAll(InputParsers.RESERVED_COLUMNS);
        taken.addAll(OTHER_VALIDITY);
        List<Proposal> columns = new ArrayList<>();
        for (Sample.Field field : fields) {
            String name = field.name().strip().replace('.', '_');
            if (field.type() != null) {
                while (!taken.add(name)) {
                    name += "_";
                }
                columns.add(new Proposal(name, field.type(), field));
            }
        }
        return columns;
    }

    private String key(List<Proposal> columns, Sample.@Nullable Field time, boolean changes) {
        List<Proposal> known = sample.key().stream()
                .flatMap(name ->
                        columns.stream().filter(column -> column.field.name().equals(name)))
                .toList();
        if (!known.isEmpty() && known.size() == sample.key().size()) {
            return key(known);
        }
        List<Sample.Field> fields = Stream.concat(columns.stream().map(Proposal::field), Stream.ofNullable(time))
                .toList();
        KeyGuess.Guess guess =
                new KeyGuess(sample, files, fields).guess(time, changes).orElse(null);
        if (guess == null) {
            return "    # Add a 'key'. No field has a plain value in every record and tells the records of each file apart.";
        }
        List<Proposal> guessed = guess.key().stream()
                .flatMap(field -> columns.stream().filter(column -> column.field.equals(field)))
                .toList();
        return key(guessed) + GUESSED + guess.remark();
    }

    private static String remark(Sample.Field field) {
        return field.names().size() > 1
                ? GUESSED + ": these seem to be one field under several names"
                : field.missing() ? GUESSED + ": some files lack it" : field.guessed() ? GUESSED : "";
    }

    private static String key(List<Proposal> key) {
        return key.stream()
                .map(column -> scalar(column.name).replaceAll("^([^\"].*,.*)", "\"$1\""))
                .collect(joining(", ", "    key: [", "]"));
    }

    private static Optional<Proposal> time(List<Proposal> columns) {
        String changed = "(?i).*(updat|modif|chang|event|effect).*|at|ts|time(stamp)?";
        List<Proposal> usable = columns.stream()
                .filter(column -> column.field.givesTime() && !column.name.startsWith("$"))
                .toList();
        return Stream.concat(
                        usable.stream().filter(column -> column.matches(changed, "TIMESTAMP.*|DATE")),
                        usable.stream().filter(column -> column.matches(".*", "TIMESTAMP.*")))
                .findFirst();
    }

    private String noTime() {
        return topic == null
                ? "    # No field has a time, to the microsecond, in every record. Load this as a full extract, or set 'time'."
                : "    time: " + InputOptions.KAFKA_TIMESTAMP + GUESSED
                        + ": a field that says when each change happened is better";
    }

    private static String declaration(Proposal column) {
        List<String> names = column.field.names();
        String from = names.size() > 1
                ? ", from: " + names.stream().map(PipelineGenerator::quoted).collect(joining(", ", "[", "]"))
                : column.name.equals(names.get(0)) ? "" : ", from: " + quoted(names.get(0));
        String rest = from + (column.field.missing() ? ", null-if-missing: true" : "");
        return scalar(column.name) + ": "
                + (rest.isEmpty() ? scalar(column.type) : "{type: " + quoted(column.type) + rest + "}");
    }

    /** A secret is written as a variable, so that the file can be shared. */
    public static void section(String name, Map<String, String> properties, StringJoiner out) {
        if (!properties.isEmpty()) {
            out.add(name + ":");
            properties.forEach((key, value) -> {
                boolean secret = !Secrets.NONE.and(Map.of(key, value)).values().isEmpty();
                out.add("  " + scalar(key) + ": "
                        + (secret ? "${" + key.toUpperCase(Locale.ROOT).replaceAll("\\W", "_") + "}" : scalar(value)));
            });
        }
    }

    public static String scalar(String text) {
        return PLAIN.matcher(text).matches() ? text : quoted(text);
    }

    public static String quoted(String text) {
        return Json.write(text.replaceAll("\\$(?=\\{\\w+})", "\\$\\$"));
    }
}
