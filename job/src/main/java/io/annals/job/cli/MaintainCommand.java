package io.annals.job.cli;

import io.annals.core.Words;
import io.annals.core.problem.UserException;
import io.annals.job.action.ActionContext;
import io.annals.job.action.OrphanRemoval;
import io.annals.job.cli.common.PipelineCommand;
import io.annals.job.correction.ExpireAction;
import io.annals.job.pipeline.Durations;
import io.annals.job.pipeline.Pipeline;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.TakenOverException;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.iceberg.IcebergStore;
import io.annals.store.iceberg.Maintenance;
import java.time.Duration;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "maintain",
        description =
                "Follows 'retention', compacts files, expires old snapshots, and removes the files that crashes have left uncommitted.",
        footer = "  annals maintain pipeline.yaml")
final class MaintainCommand extends PipelineCommand {
    @Option(
            names = "--uncommitted-older-than",
            paramLabel = "DURATION",
            description = "The age from which an uncommitted file is removed. The default is 3d.")
    private String age = "3d";

    @Option(
            names = "--sink-files",
            description =
                    "Also removes uncommitted files with a sink's rows. A savepoint that needs one can no longer be restored.")
    private boolean sinkFiles;

    @Override
    protected void run(Pipeline pipeline) {
        Duration limit = Durations.ofOption("--uncommitted-older-than", age);
        cli.startLog(pipeline);
        ActionContext all = new ActionContext(pipeline, cli.engine(pipeline), cli.console(), TakeoverPolicy.RESPECT);
        eachExisting(pipeline, tables -> {
            ActionContext context =
                    all.only(pipeline.select(List.of(tables.name())).single());
            ExpireAction.followRetention(context, false);
            Maintenance.Report report = maintain(tables);
            cli.say(tables.name() + ": " + Words.count(report.filesRewritten(), "file") + " compacted, "
                    + Words.count(report.deleteFilesDropped(), "dead delete file") + " dropped, "
                    + Words.count(report.snapshotsExpired(), "snapshot") + " expired, "
                    + new OrphanRemoval(context, limit, sinkFiles).run());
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
