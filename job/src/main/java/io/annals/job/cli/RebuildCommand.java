package io.annals.job.cli;

import io.annals.job.action.RebuildAction;
import io.annals.job.pipeline.Pipeline;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "rebuild",
        description = "Makes the history agree with the journal, under today's pipeline file.",
        footer = "  annals rebuild pipeline.yaml --savepoint s3://state/annals/start")
final class RebuildCommand extends PipelineCommand {
    @Option(
            names = "--savepoint",
            paramLabel = "DIR",
            description = "Also writes a savepoint to start a cluster job from.")
    private @Nullable String savepoint;

    @Option(names = "--from", paramLabel = "earliest|TIME", description = "Where the next run starts to read.")
    private @Nullable String from;

    @Mixin
    private Writing writing;

    @Override
    void run(Pipeline pipeline) {
        new RebuildAction(cli.engine(pipeline), pipeline, cli.console())
                .run(writing.takeover(), savepoint == null ? null : cli.locate(savepoint), from);
    }
}
