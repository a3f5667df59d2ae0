package io.annals.job.pipeline;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.registry.SchemaRegistry;
import io.annals.connectors.kafka.KafkaSettings;
import io.annals.core.problem.Secrets;
import io.annals.core.problem.UsageException;
import io.annals.store.catalog.CatalogSettings;
import io.annals.store.iceberg.IcebergStore;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline file, checked.
 *
 * @param tables those that are listed by name, and any of the patterns' that have been picked
 */
public record Pipeline(
        Path file,
        CatalogSettings catalog,
        KafkaSettings kafka,
        @Nullable SchemaRegistry registry,
        Map<String, String> flink,
        List<TableSpec> tables,
        List<TableGroup> patterns,
        Secrets secrets) {
    /** The pipeline with only the named tables and patterns, or all if there are no names. */
    public Pipeline select(List<String> names) {
        List<String> known = entryNames();
        List<TableSpec> picked = new ArrayList<>(
                tables.stream().filter(table -> names.contains(table.name())).toList());
        for (String name :
                names.stream().filter(each -> !known.contains(each)).distinct().toList()) {
            picked.add(patterns.stream()
                    .filter(entry -> requireNonNull(entry.pattern()).covers(name))
                    .findAny()
                    .orElseThrow(() -> new UsageException(
                            file.getFileName() + " has no table '" + name + "'. " + Spelling.hint(name, known)))
                    .named(name));
        }
        List<TableGroup> whole = patterns.stream()
                .filter(entry -> names.contains(entry.table().name()))
                .toList();
        picked.removeIf(table ->
                whole.stream().anyMatch(entry -> requireNonNull(entry.pattern()).covers(table.name())));
        return names.isEmpty() ? this : new Pipeline(file, catalog, kafka, registry, flink, picked, whole, secrets);
    }

    /** The pipeline with the tables that its patterns have made so far, in their place. */
    public Pipeline expanded() {
        List<TableSpec> all = Stream.concat(
                        tables.stream(), patterns.stream().flatMap(entry -> entry.existing().stream()))
                .toList();
        return new Pipeline(file, catalog, kafka, registry, flink, all, List.of(), secrets);
    }

    public Pipeline withTables(List<TableSpec> others) {
        return new Pipeline(file, catalog, kafka, registry, flink, others, patterns, secrets);
    }

    public List<TableGroup> entries() {
        return Stream.concat(tables.stream().map(this::entryOf), patterns.stream())
                .toList();
    }

    /** A pattern's has its star. */
    public List<String> entryNames() {
        return entries().stream().map(entry -> entry.table().name()).toList();
    }

    public TableGroup entryOf(TableSpec table) {
        return new TableGroup(catalog, kafka, registry, table, null);
    }

    /** The one table, for a command that works on one. */
    public TableSpec single() {
        if (tables.size() != 1 || !patterns.isEmpty()) {
            throw new UsageException(
                    "This command works on one table. Pick it with --table: " + String.join(", ", entryNames()) + ".");
        }
        return tables.get(0);
    }

    public IcebergStore locate(TableSpec table) {
        return new IcebergStore(catalog, table.definition());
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
