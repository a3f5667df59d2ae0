package io.annals.job.cli;

import io.annals.core.journal.Tag;
import io.annals.core.problem.UsageException;
import io.annals.core.row.Display;
import io.annals.job.cli.common.PipelineCommand;
import io.annals.job.cli.common.VersionOptions;
import io.annals.job.output.DiffSummary;
import io.annals.job.output.Printer;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.DiffQuery;
import io.annals.job.query.RestatementQuery;
import io.annals.job.query.VersionQuery;
import io.annals.store.StoreSnapshot;
import io.annals.store.heartbeat.WriterProcess;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "diff",
        description =
                "Prints the keys whose tracked values differ between two times, or the versions that have been restated since a tag.",
        footer = {
            "  annals diff pipeline.yaml 2024-01-31 2024-02-29 --summary",
            "  annals diff pipeline.yaml --since january"
        })
final class DiffCommand extends PipelineCommand {
    @Parameters(index = "1", arity = "0..1", paramLabel = "FROM", description = "The earlier time.")
    private @Nullable String from;

    @Parameters(index = "2", arity = "0..1", paramLabel = "TO", description = "The later time.")
    private @Nullable String to;

    @Option(
            names = "--since",
            paramLabel = "TAG",
            description = "In place of two times: the versions that differ from the tag's, each with its cause.")
    private @Nullable String since;

    @Option(
            names = "--through",
            paramLabel = "TIME",
            description = "With --since: the time up to which to compare, if not the tag's own.")
    private @Nullable String through;

    @Option(names = "--summary", description = "Draws the changes by column and over time, instead of listing them.")
    private boolean summary;

    @Mixin
    private VersionOptions versions;

    @Mixin
    private Output output;

    @Override
    protected void run(Pipeline pipeline) {
        TableSpec table = pipeline.single();
        if (table.definition().validity() == null) {
            throw new UsageException(
                    table.name() + " has 'scd: 1', so it keeps no past to compare. Try 'annals show' with --known-at.");
        } else if (since != null && from == null && !summary && versions.knownAt == null) {
            listRestatements(pipeline, table, since);
        } else if (since == null && from != null && to != null && through == null) {
            if (!table.isTime(from) && from.matches("\\p{L}.*") && !from.equals("now")) {
                throw new UsageException(
                        "FROM is a time. To compare with the tag " + from + ", give --since " + from + ".");
            }
            compare(pipeline, table, table.time("FROM", from), table.time("TO", to));
        } else {
            throw new UsageException(
                    "Give either FROM and TO, or --since TAG. --through goes with --since, and --summary and --known-at with two times.");
        }
    }

    private void listRestatements(Pipeline pipeline, TableSpec table, String name) {
        try (StoreSnapshot tables = pipeline.locate(table).openReadable(WriterProcess.LOCAL);
                Printer printer = cli.printer(output.format)) {
            Tag tag = VersionOptions.tag(tables, name, "", cli::say);
            long time = through == null ? tag.details().through() : table.time("--through", through);
            VersionOptions.checkTime(tables, through == null ? "The tag's --through" : "--through", time);
            new RestatementQuery(tables, tag, time, versions.keys(table, tables).scope()).list(printer);
            if (printer.isEmpty() && output.isTable()) {
                cli.say("No version has been restated in the time through " + Display.time(time) + ".");
            }
        }
    }

    private void compare(Pipeline pipeline, TableSpec table, long earlier, long later) {
        if (earlier > later) {
            throw new UsageException("FROM is after TO. Give the earlier time first.");
        }
        try (StoreSnapshot tables = pipeline.locate(table).openReadable(WriterProcess.LOCAL);
                Printer printer = cli.printer(output.format)) {
            VersionOptions.checkTime(tables, "FROM", earlier);
            VersionQuery query = versions.query(table, tables, cli::say);
            DiffQuery diff = new DiffQuery(query, query.tableSchema(), earlier, later);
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
