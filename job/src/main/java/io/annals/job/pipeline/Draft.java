package io.annals.job.pipeline;

import static java.util.stream.Collectors.joining;

import io.annals.connectors.Json;
import io.annals.connectors.Secrets;
import io.annals.connectors.formats.Reading;
import io.annals.connectors.formats.Sample;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Writes a pipeline file for a sample of input, and marks each guess. The topic is null for a sample file. */
public record Draft(
        String table, Sample sample, @Nullable String topic, Map<String, String> kafka, Map<String, String> registry) {
    private static final String GUESSED = "  # guessed";
    private static final Pattern PLAIN = Pattern.compile("(?!(?i:null|true|false)$)[A-Za-z][\\w.<>()`, -]*(?<! )");

    public String yaml() {
        Map<String, Sample.Field> fields = sample.fields();
        boolean debezium = sample.format().isDebezium();
        StringJoiner out = new StringJoiner("\n", "", "\n");
        section("kafka", kafka, out);
        section("schema-registry", registry, out);
        out.add("tables:").add("  " + scalar(table) + ":");
        if (topic != null) {
            out.add("    topic: " + scalar(topic));
        }
        if (sample.format() != Reading.Format.JSON) {
            out.add("    format: " + Setting.label(sample.format()));
        }
        if (debezium && fields.values().stream().anyMatch(Sample.Field::guessed)) {
            out.add(
                            "    # These events have no schema. Dates and times look like numbers in them, and decimals like text:")
                    .add("    # declare each column as the source database does.");
        }
        out.add("    columns:");
        fields.forEach(
                (name, field) -> out.add("      " + column(name, field.type()) + (field.guessed() ? GUESSED : "")));
        out.add(key(fields));
        if (!debezium) {
            out.add(time(fields));
        }
        if (fields.keySet().stream().anyMatch(name -> name.matches("(?i)valid_from|valid_to|is_current"))) {
            out.add("    names: {valid-from: history_from, valid-to: history_to, is-current: history_current}");
        }
        if (fields.containsKey("__deleted")) {
            out.add("    delete-when: {__deleted: [\"true\"]}" + GUESSED);
        }
        if (fields.values().stream().anyMatch(field -> field.type().matches(".*TIMESTAMP\\w*\\([789].*"))) {
            out.add("    properties: {format-version: 3}");
        }
        return out.toString();
    }

    private String key(Map<String, Sample.Field> fields) {
        boolean known = !sample.key().isEmpty() && fields.keySet().containsAll(sample.key());
        List<String> key = known
                ? sample.key()
                : List.of(first(fields, "(?i)id", ".*")
                        .or(() -> first(fields, "(?i).*(id|key)", ".*"))
                        .or(() -> first(fields, ".*", ".*"))
                        .orElseThrow());
        return key.stream()
                        .map(name -> scalar(nameOf(name)).replaceAll("^([^\"].*,.*)", "\"$1\""))
                        .collect(joining(", ", "    key: [", "]"))
                + (known ? "" : GUESSED);
    }

    private String time(Map<String, Sample.Field> fields) {
        String changed = "(?i).*(updat|modif|chang|event|effect).*|at|ts|time(stamp)?";
        Optional<String> field =
                first(fields, changed, "TIMESTAMP.*|DATE").or(() -> first(fields, ".*", "TIMESTAMP.*"));
        if (field.isPresent()) {
            return "    time: " + scalar(field.get()) + GUESSED + ": it must say when each change happened";
        }
        return topic == null
                ? "    # No time was found. Load this as a full extract, or name the field that holds it with 'time'."
                : "    time: " + Reading.KAFKA_TIMESTAMP + GUESSED
                        + ": a field that says when each change happened is better";
    }

    private static Optional<String> first(Map<String, Sample.Field> fields, String name, String type) {
        return fields.entrySet().stream()
                .filter(field -> field.getKey().matches("(?s)" + name)
                        && field.getValue().type().matches("(?s)" + type))
                .map(Map.Entry::getKey)
                .findFirst();
    }

    private static String column(String field, String type) {
        return field.equals(nameOf(field))
                ? scalar(field) + ": " + scalar(type)
                : scalar(nameOf(field)) + ": {type: " + quoted(type) + ", from: " + quoted(field) + "}";
    }

    private static String nameOf(String field) {
        return field.replace('.', '_');
    }

    /** A secret is written as a variable, so that the file can be shared. */
    private static void section(String name, Map<String, String> properties, StringJoiner out) {
        if (!properties.isEmpty()) {
            out.add(name + ":");
            properties.forEach((key, value) -> {
                boolean secret = !Secrets.NONE.and(Map.of(key, value)).values().isEmpty();
                out.add("  " + scalar(key) + ": "
                        + (secret ? "${" + key.toUpperCase(Locale.ROOT).replaceAll("\\W", "_") + "}" : scalar(value)));
            });
        }
    }

    private static String scalar(String text) {
        return PLAIN.matcher(text).matches() ? text : quoted(text);
    }

    private static String quoted(String text) {
        return Json.write(text.replaceAll("\\$(?=\\{\\w+})", "\\$\\$"));
    }
}
