package io.annals.job.cli;

import io.annals.job.cli.common.PipelineCommand;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.run.RunAction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "run",
        description = "Keeps the history from Kafka, and goes on where the table left off. Ctrl-C stops it cleanly.",
        footer = "  annals run pipeline.yaml --until-caught-up")
final class RunCommand extends PipelineCommand.Summarized implements PipelineCommand.TakesPatterns {
    @Option(names = "--until-caught-up", description = "Stops at the offsets found at the start.")
    private boolean untilCaughtUp;

    @Option(names = "--from", paramLabel = "earliest|TIME", description = "Reads from there, again if need be.")
    private @Nullable String from;

    @Option(
            names = "--max-rejects",
            paramLabel = "N",
            description = "Exits with 1 if this run rejects more than N records.")
    private @Nullable Long maxRejects;

    @Mixin
    private Writing writing;

    @Override
    protected void run(Pipeline pipeline) {
        new RunAction(writing.context(cli, pipeline), new RunAction.Request(untilCaughtUp, from, maxRejects)).run();
    }
}
