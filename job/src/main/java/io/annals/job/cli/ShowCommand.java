package io.annals.job.cli;

import io.annals.connectors.Misuse;
import io.annals.connectors.iceberg.Tables;
import io.annals.connectors.rows.HistoryRow;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.JournalQuestions;
import io.annals.job.query.KeyFilter;
import io.annals.job.query.VersionColumns;
import io.annals.job.query.Versions;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "show",
        description = "Prints versions by key and time, or the loads, or the rejects.",
        footer = "  annals show pipeline.yaml --key id=7 --as-of 2024-01-31")
final class ShowCommand extends PipelineCommand {
    @Option(names = "--key", paramLabel = "COLUMN=VALUE", description = "Only keys with this value.")
    private List<String> key = new ArrayList<>();

    @Option(names = "--as-of", paramLabel = "TIME", description = "Only the versions that were valid then.")
    private @Nullable String asOf;

    @Option(
            names = "--known-at",
            paramLabel = "TIME",
            description = "The history as it stood with what had been recorded by then.")
    private @Nullable String knownAt;

    @Option(names = "--loads", description = "The loads.")
    private boolean loads;

    @Option(names = "--rejects", description = "The bad records, each with its place, reason and text.")
    private boolean rejects;

    @Mixin
    private Printer.Choice output;

    @Override
    void run(Pipeline pipeline) {
        TableSpec table = pipeline.single();
        if (Stream.of(loads, rejects, asOf != null || knownAt != null)
                                .filter(given -> given)
                                .count()
                        > 1
                || (loads && !key.isEmpty())) {
            throw new Misuse(
                    "--loads and --rejects go neither with each other nor with a time, and --loads not with --key.");
        } else if (asOf != null && table.definition().validity() == null) {
            throw new Misuse(table.name() + " has 'scd: 1', so it keeps no past for --as-of. Try --known-at.");
        }
        try (Tables tables = Tables.open(pipeline.catalog(), table.definition());
                Printer printer = Printer.of(cli, output.format)) {
            KeyFilter keys = new KeyFilter(table, tables.layout(), key);
            if (loads) {
                new JournalQuestions(tables).loads(printer);
            } else if (rejects) {
                new JournalQuestions(tables).rejects(keys, printer);
            } else {
                VersionColumns columns = new VersionColumns(tables.layout());
                printer.columns(columns.names());
                versions(table, tables, keys, row -> printer.row(columns.values(row)));
            }
        }
    }

    private void versions(TableSpec table, Tables tables, KeyFilter keys, Consumer<HistoryRow> out) {
        Versions versions = new Versions(tables, keys, asOf == null ? null : table.time("--as-of", asOf));
        if (knownAt == null) {
            versions.stored(out);
        } else {
            versions.knownAt(table.time("--known-at", knownAt), out);
        }
    }
}
