package io.annals.job.cli;

import io.annals.job.cli.common.PipelineCommand;
import io.annals.job.output.Printer;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.CommandLog;
import io.annals.store.StoreSnapshot;
import io.annals.store.iceberg.IcebergStore;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "log",
        description =
                "Lists the loads, retractions, erasures, migrations, expiries and tags: who made each, when, why, and to what effect.",
        footer = "  annals log pipeline.yaml")
final class LogCommand extends PipelineCommand {
    @Mixin
    private Output output;

    /** The log must be readable with any pipeline file, and after a drop. */
    @Override
    protected void run(Pipeline pipeline) {
        try (Printer printer = cli.printer(output.format)) {
            printer.columns(CommandLog.COLUMNS);
            for (TableSpec table : pipeline.tables()) {
                IcebergStore store = pipeline.locate(table).asStored();
                store.readRemains(
                        remains -> new CommandLog(remains).list(table.name(), CommandLog.DROP::equals, printer));
                try (StoreSnapshot tables = store.find()) {
                    if (tables != null) {
                        new CommandLog(tables.scanJournal()).list(table.name(), kind -> true, printer);
                    }
                }
            }
            if (printer.isEmpty() && output.isTable()) {
                cli.say("The log is empty.");
            }
        }
    }
}
