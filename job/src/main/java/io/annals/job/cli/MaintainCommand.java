package io.annals.job.cli;

import io.annals.core.Words;
import io.annals.core.problem.UserException;
import io.annals.job.cli.common.PipelineCommand;
import io.annals.job.pipeline.Pipeline;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.TakenOverException;
import io.annals.store.iceberg.IcebergStore;
import io.annals.store.iceberg.Maintenance;
import picocli.CommandLine.Command;

@Command(
        name = "maintain",
        description = "Compacts files and expires old snapshots. A running job does this by itself.",
        footer = "  annals maintain pipeline.yaml")
final class MaintainCommand extends PipelineCommand {
    @Override
    protected void run(Pipeline pipeline) {
        cli.startLog(pipeline);
        eachExisting(pipeline, tables -> {
            Maintenance.Report report = maintain(tables);
            cli.say(tables.name() + ": " + Words.count(report.filesRewritten(), "file") + " compacted, "
                    + Words.count(report.deleteFilesDropped(), "dead delete file") + " dropped, "
                    + Words.count(report.snapshotsExpired(), "snapshot") + " expired.");
        });
    }

    private static Maintenance.Report maintain(StoreSnapshot tables) {
        try {
            return Maintenance.thorough((IcebergStore) tables.store());
        } catch (TakenOverException e) {
            throw new UserException(tables.name() + " got a new writer meanwhile. Run 'annals maintain' again.");
        }
    }
}
