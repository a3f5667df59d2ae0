package io.annals.job.cli;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.core.bytes.Sorter;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.query.VersionColumns;
import io.annals.job.stream.Upsert;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of a command that can show what it would do. */
final class DryRun {
    @Option(names = "--dry-run", description = "Changes nothing, and prints each version that would change.")
    private boolean wanted;

    @Mixin
    private Printer.Choice output;

    /** Runs a flow, which gets a place for its planned rows if this is a dry run, and null if not. */
    void around(Cli cli, Pipeline pipeline, Consumer<@Nullable Consumer<Upsert>> flow) {
        if (!wanted) {
            flow.accept(null);
            return;
        }
        try (Sorter<Upsert> planned = new Sorter<>(Upsert::write, Upsert::read);
                Printer printer = Printer.of(cli, output.format)) {
            flow.accept(upsert ->
                    planned.add(upsert.subject().key().then(upsert.subject().start()), upsert));
            VersionColumns columns = new VersionColumns(
                    HistoryTables.schemaOf(pipeline.catalog(), pipeline.single().definition()));
            printer.columns(columns.plannedNames());
            planned.drain(upsert -> printer.row(columns.plannedValues(upsert)));
        }
    }
}
