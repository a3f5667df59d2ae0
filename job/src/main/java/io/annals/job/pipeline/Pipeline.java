package io.annals.job.pipeline;

import static java.util.stream.Collectors.joining;

import io.annals.connectors.Secrets;
import io.annals.connectors.UsageException;
import io.annals.connectors.formats.avro.SchemaRegistry;
import io.annals.connectors.iceberg.catalog.CatalogSettings;
import io.annals.connectors.iceberg.catalog.TableLocator;
import io.annals.connectors.kafka.KafkaSettings;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A pipeline file, checked. */
public record Pipeline(
        Path file,
        CatalogSettings catalog,
        KafkaSettings kafka,
        @Nullable SchemaRegistry registry,
        Map<String, String> flink,
        List<TableSpec> tables,
        Secrets secrets) {
    /** The pipeline with only the named tables, or all if there are no names. */
    public Pipeline select(List<String> names) {
        List<String> known = tables.stream().map(TableSpec::name).toList();
        for (String name : names) {
            if (!known.contains(name)) {
                throw new UsageException(
                        file.getFileName() + " has no table '" + name + "'. " + Spelling.hint(name, known));
            }
        }
        return names.isEmpty() ? this : with(table -> names.contains(table.name()));
    }

    public Pipeline with(Predicate<TableSpec> wanted) {
        return new Pipeline(
                file,
                catalog,
                kafka,
                registry,
                flink,
                tables.stream().filter(wanted).toList(),
                secrets);
    }

    /** The one table, for a command that works on one. */
    public TableSpec single() {
        if (tables.size() != 1) {
            throw new UsageException("This command works on one table. Pick it with --table: "
                    + tables.stream().map(TableSpec::name).collect(joining(", ")) + ".");
        }
        return tables.get(0);
    }

    public TableLocator locate(TableSpec table) {
        return new TableLocator(catalog, table.definition());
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
