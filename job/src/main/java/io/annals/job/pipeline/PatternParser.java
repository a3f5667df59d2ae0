package io.annals.job.pipeline;

import java.util.List;
import java.util.Optional;

/** Checks a group's name against its topics, and reads the pattern if they make one. */
final class PatternParser {
    private static final String PART = "[\\p{L}\\p{N}_-]";

    private PatternParser() {}

    static Optional<TablePattern> parse(YamlValue group, TableSettings settings) {
        String name = group.name();
        List<String> topics = settings.get(TableSettings.TOPIC);
        if (!name.matches("(" + PART + "+\\.)+(" + PART + "+|" + PART + "*\\*" + PART + "*)")) {
            group.problem(
                    "'" + name
                            + "' is not a table's name. Write namespace.table, such as shop.customers, with letters, digits, _ and -. A pattern has one * after the last dot.");
        } else if (name.contains("*") && topics.size() == 1 && topics.get(0).matches("[\\w.-]*\\*[\\w.-]*")) {
            return Optional.of(
                    new TablePattern(name, topics.get(0), settings.get(TableSettings.SKIP_TOPICS), List.of()));
        } else if (name.contains("*")) {
            group.problem(name + " is a pattern, and so needs one 'topic' with one *, such as shop.public.*.");
        } else if (topics.stream().anyMatch(topic -> topic.contains("*"))) {
            settings.problem(
                    TableSettings.TOPIC,
                    "each topic that a * matches gets a table of its own, so the table's name needs a * too, as in history.*.");
        } else {
            // The same setting under 'defaults' is meant for the patterns.
            group.entries().stream()
                    .filter(own -> own.name().equals(TableSettings.SKIP_TOPICS.name()))
                    .forEach(own -> own.problem("'skip-topics' goes with a pattern, and " + name + " is none."));
        }
        return Optional.empty();
    }
}
