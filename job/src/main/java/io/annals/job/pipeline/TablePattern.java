package io.annals.job.pipeline;

import io.annals.store.catalog.TableDefinition;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.io.FilenameUtils;

/**
 * Which topics a group with a {@code *} reads, and what their tables are called. For a group with no topic, the names of the
 * database's tables stand in for those of topics.
 *
 * @param skipped topics that it leaves alone, each perhaps with stars: those of {@code skip-topics}, and of groups that win over it
 * @param taken the names of those groups
 */
public record TablePattern(String name, String topic, List<String> skipped, List<String> taken)
        implements Serializable {
    /** The name of a topic's table, if the topic is this pattern's. */
    public Optional<String> tableOf(String candidate) {
        return starIn(topic, candidate)
                .filter(star -> skipped.stream().noneMatch(other -> matches(other, candidate)))
                .map(star -> name.replace("*", star.replace('.', '_')));
    }

    /** Whether a table could be one of this pattern's, by its name. */
    public boolean covers(String table) {
        return starIn(name, table).filter(star -> star.matches("[\\w-]+")).isPresent()
                && taken.stream().noneMatch(other -> matches(other, table));
    }

    /** The group that has a table's name, or that of its journal, whatever the letter case. */
    public Optional<String> takenBy(String table) {
        return taken.stream().filter(other -> clash(other, table)).findAny();
    }

    /** Whether two tables cannot both exist. The first name may have a star. */
    public static boolean clash(String one, String other) {
        String first = one.toLowerCase(Locale.ROOT);
        String second = other.toLowerCase(Locale.ROOT);
        return matches(first, second)
                || matches(first + TableDefinition.JOURNAL_SUFFIX, second)
                || first.equals(second + TableDefinition.JOURNAL_SUFFIX);
    }

    public static boolean matches(String pattern, String text) {
        return FilenameUtils.wildcardMatch(text, pattern);
    }

    /** Whether it matches any of another group's topics, which may have a star. A group with none goes by its name. */
    boolean wouldHave(String table, List<String> topics) {
        return topics.isEmpty() ? matches(name, table) : topics.stream().anyMatch(this::overlaps);
    }

    private boolean overlaps(String other) {
        if (!other.contains("*")) {
            return matches(topic, other);
        }
        String[] own = topic.split("\\*", 2);
        String[] given = other.split("\\*", 2);
        return (own[0].startsWith(given[0]) || given[0].startsWith(own[0]))
                && (own[1].endsWith(given[1]) || given[1].endsWith(own[1]));
    }

    /** The topic of a table whose name had no dot to replace. */
    String likelyTopic(String table) {
        return topic.replace("*", starIn(name, table).orElseThrow());
    }

    /** The same, less the topics and names of the groups that win over it: listed tables, longer patterns, and earlier ones of the same length. */
    TablePattern yieldingTo(List<TableSpec> listed, List<TablePattern> patterns) {
        List<String> topics = new ArrayList<>(skipped);
        List<String> names = new ArrayList<>();
        for (TableSpec table : listed) {
            topics.addAll(table.topics());
            names.add(table.name());
        }
        longer(patterns, TablePattern::topic).forEach(topics::add);
        longer(patterns, TablePattern::name).forEach(names::add);
        return new TablePattern(name, topic, topics, names);
    }

    /** One part of each pattern in which it is longer than in this one, or as long and listed earlier. */
    private Stream<String> longer(List<TablePattern> patterns, Function<TablePattern, String> part) {
        return patterns.stream()
                .sorted(Comparator.comparingInt(other -> -part.apply(other).length()))
                .takeWhile(other -> !other.equals(this))
                .map(part);
    }

    /** The part of a text that a pattern's one star stands for. */
    public static Optional<String> starIn(String pattern, String text) {
        int before = pattern.indexOf('*');
        int after = pattern.length() - before - 1;
        return text.length() > before + after && matches(pattern, text)
                ? Optional.of(text.substring(before, text.length() - after))
                : Optional.empty();
    }
}
