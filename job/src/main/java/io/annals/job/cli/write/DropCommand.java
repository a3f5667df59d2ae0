package io.annals.job.cli.write;

import io.annals.core.problem.UsageException;
import io.annals.job.cli.common.PipelineCommand;
import io.annals.job.correction.DropAction;
import io.annals.job.pipeline.Pipeline;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "drop",
        description = "Removes a history, its journal and its state, for good. Its erasures stay in force.",
        footer = "  annals drop pipeline.yaml --table shop.orders --yes")
public final class DropCommand extends PipelineCommand.Summarized implements PipelineCommand.TakesPatterns {
    @Option(names = "--yes", description = "Does it. Without this, it only says how much there is to drop.")
    private boolean confirmed;

    @Mixin
    private Logged writing;

    @Override
    protected void run(Pipeline pipeline) {
        if (!picksTables()
                || pipeline.tables().size() != 1
                || !pipeline.patterns().isEmpty()) {
            throw new UsageException("Name the one table to drop, with --table NAME. The file has "
                    + String.join(", ", pipeline.whole().groupNames()) + ".");
        }
        new DropAction(writing.context(cli, pipeline)).run(confirmed);
    }
}
