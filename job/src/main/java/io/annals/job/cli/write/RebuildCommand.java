package io.annals.job.cli.write;

import io.annals.job.action.RebuildAction;
import io.annals.job.cli.common.PipelineCommand;
import io.annals.job.pipeline.Pipeline;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "rebuild",
        description = "Makes the history agree with the journal, under today's pipeline file.",
        footer = "  annals rebuild pipeline.yaml")
public final class RebuildCommand extends PipelineCommand.Summarized {

    @Option(names = "--from", paramLabel = "earliest|TIME", description = "Where the next run starts to read.")
    private @Nullable String from;

    @Mixin
    private Writing writing;

    @Override
    protected void run(Pipeline pipeline) {
        new RebuildAction(writing.context(cli, pipeline)).run(from);
    }
}
