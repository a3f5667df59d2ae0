package io.annals.job.cli;

import io.annals.core.problem.UsageException;
import io.annals.job.cli.common.VersionOptions;
import io.annals.job.output.DiffSummary;
import io.annals.job.output.Printer;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.DiffQuery;
import io.annals.store.StoreSnapshot;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "diff",
        description = "Prints the keys whose tracked values differ between two times.",
        footer = "  annals diff pipeline.yaml 2024-01-31 2024-02-29 --summary")
final class DiffCommand extends PipelineCommand {
    @Parameters(index = "1", paramLabel = "FROM", description = "The earlier time.")
    private String from;

    @Parameters(index = "2", paramLabel = "TO", description = "The later time.")
    private String to;

    @Option(names = "--summary", description = "Draws the changes by column and over time, instead of listing them.")
    private boolean summary;

    @Mixin
    private VersionOptions versions;

    @Mixin
    private Output output;

    @Override
    void run(Pipeline pipeline) {
        TableSpec table = pipeline.single();
        long earlier = table.time("FROM", from);
        long later = table.time("TO", to);
        if (table.definition().validity() == null) {
            throw new UsageException(
                    table.name() + " has 'scd: 1', so it keeps no past to compare. Try 'annals show' with --known-at.");
        } else if (earlier > later) {
            throw new UsageException("FROM is after TO. Give the earlier time first.");
        }
        try (StoreSnapshot tables = pipeline.locate(table).open();
                Printer printer = cli.printer(output.format)) {
            DiffQuery diff = new DiffQuery(versions.query(table, tables), tables.tableSchema(), earlier, later);
            if (summary && output.isTable()) {
                new DiffSummary(diff).draw(cli.host().out());
            } else if (summary) {
                new DiffSummary(diff).print(printer);
            } else if (output.format == Printer.Format.JSON) {
                diff.byKey(printer);
            } else {
                diff.byColumn(printer);
            }
            if (!summary && printer.isEmpty() && output.isTable()) {
                cli.say("No key differs.");
            }
        }
    }
}
