package io.annals.job.cli;

import io.annals.job.action.CheckAction;
import io.annals.job.pipeline.Pipeline;
import java.util.Map;
import java.util.function.BiConsumer;
import picocli.CommandLine.Command;

@Command(
        name = "check",
        description = "Validates a pipeline file, and reaches its catalog and topics. Changes nothing.",
        footer = "  annals check pipeline.yaml")
final class CheckCommand extends PipelineCommand.Summarized implements PipelineCommand.TakesPatterns {
    @Override
    void run(Pipeline pipeline) {
        BiConsumer<String, String> print = (table, finding) -> {
            cli.console().report(table, Map.of("finding", finding));
            printLine(table + ": " + finding);
        };
        new CheckAction(pipeline, print, cli.console()).run();
    }
}
