package io.annals.job.pipeline;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.database.DatabaseSettings;
import io.annals.connectors.formats.registry.SchemaRegistry;
import io.annals.connectors.kafka.KafkaSettings;
import io.annals.core.problem.Secrets;
import io.annals.core.problem.UsageException;
import io.annals.store.catalog.CatalogSettings;
import io.annals.store.iceberg.IcebergStore;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline file, checked.
 *
 * @param tables those that are listed by name, and any of the patterns' that have been picked
 * @param unselected the pipeline that this one has been picked from, or null if this is the whole file
 */
public record Pipeline(
        Path file,
        CatalogSettings catalog,
        KafkaSettings kafka,
        @Nullable SchemaRegistry registry,
        @Nullable DatabaseSettings database,
        Map<String, String> flink,
        List<TableSpec> tables,
        List<TableGroup> patterns,
        Secrets secrets,
        @Nullable Pipeline unselected) {

    /** The pipeline with all that its file has. */
    public Pipeline whole() {
        return requireNonNullElse(unselected, this);
    }

    private Pipeline with(List<TableSpec> otherTables, List<TableGroup> otherPatterns) {
        return new Pipeline(
                file, catalog, kafka, registry, database, flink, otherTables, otherPatterns, secrets, whole());
    }
    /** The pipeline with only the named tables and patterns, or all if there are no names. */
    public Pipeline select(List<String> names) {
        List<String> known = groupNames();
        List<TableSpec> picked = new ArrayList<>(tables);
        picked.removeIf(table -> !names.contains(table.name()));
        for (String name : new LinkedHashSet<>(names)) {
            if (!known.contains(name)) {
                TableGroup owner = covering(patterns, name)
                        .orElseThrow(() -> new UsageException(
                                file.getFileName() + " has no table '" + name + "'. " + Spelling.hint(name, known)));
                picked.add(owner.named(name));
            }
        }
        List<TableGroup> whole = patterns.stream()
                .filter(group -> names.contains(group.table().name()))
                .toList();
        picked.removeIf(table -> covering(whole, table.name()).isPresent());
        return names.isEmpty() ? this : with(picked, whole);
    }

    private static Optional<TableGroup> covering(List<TableGroup> patterns, String table) {
        return patterns.stream()
                .filter(group -> requireNonNull(group.pattern()).covers(table))
                .findAny();
    }

    /** The pipeline with the tables that its patterns have made so far, in their place. */
    public Pipeline expanded() {
        List<TableSpec> all = new ArrayList<>(tables);
        patterns.forEach(group -> all.addAll(group.existing()));
        return with(all, List.of());
    }

    public Pipeline withTables(List<TableSpec> others) {
        return with(others, patterns);
    }

    /** The pipeline with just the groups that have topics. */
    public Pipeline withTopics() {
        return with(
                tables.stream().filter(table -> !table.topics().isEmpty()).toList(),
                patterns.stream()
                        .filter(group -> !group.table().topics().isEmpty())
                        .toList());
    }

    /** The pipeline with just one table, and no pattern. */
    public Pipeline only(TableSpec table) {
        return with(List.of(table), List.of());
    }

    public List<TableGroup> groups() {
        return Stream.concat(tables.stream().map(this::groupOf), patterns.stream())
                .toList();
    }

    /** The name of each group. A pattern's name includes its star. */
    public List<String> groupNames() {
        return groups().stream().map(group -> group.table().name()).toList();
    }

    public TableGroup groupOf(TableSpec table) {
        return new TableGroup(catalog, kafka, registry, table, null);
    }

    /** The one table, for a command that works on one. */
    public TableSpec single() {
        if (tables.size() != 1 || !patterns.isEmpty()) {
            throw new UsageException(
                    "This command works on one table. Pick it with --table: " + String.join(", ", groupNames()) + ".");
        }
        return tables.get(0);
    }

    public IcebergStore locate(TableSpec table) {
        return new IcebergStore(catalog, table.definition());
    }

    /** The store of the {@link #single} table. */
    public IcebergStore locateSingle() {
        return locate(single());
    }

    /** Where an embedded run keeps its logs and checkpoints. */
    public Path workFolder() {
        return file.resolveSibling(".annals");
    }

    /** Where an embedded insert into a sink keeps its checkpoints. */
    public Path sqlFolder() {
        return workFolder().resolve("sql");
    }

    @Override
    public String toString() {
        return file.toString();
    }
}
