package io.annals.job.cli;

import io.annals.core.problem.UsageException;
import io.annals.job.action.RetractAction;
import io.annals.job.cli.common.DryRun;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.KeyFilter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "retract",
        description = "Takes back a load, or a key's changes at one instant.",
        footer = {"  annals retract pipeline.yaml --load 3", "  annals retract pipeline.yaml --key id=7 --at 2205-01-01"
        })
final class RetractCommand extends PipelineCommand {
    @Option(names = "--load", paramLabel = "N", description = "The load's number, as 'show --loads' lists it.")
    private @Nullable Integer load;

    @Option(names = "--key", paramLabel = "COLUMN=VALUE", description = "The key, a column at a time.")
    private List<String> key = new ArrayList<>();

    @Option(names = "--at", paramLabel = "TIME", description = "The time of the key's changes.")
    private @Nullable String at;

    @Mixin
    private DryRun dryRun;

    @Mixin
    private Writing writing;

    @Override
    void run(Pipeline pipeline) {
        TableSpec table = pipeline.single();
        RetractAction.Target target;
        if (load != null && key.isEmpty() && at == null) {
            target = new RetractAction.OfLoad(load);
        } else if (load == null && at != null) {
            KeyFilter keys =
                    new KeyFilter("--key", table, pipeline.locate(table).tableSchema(), key);
            target = new RetractAction.OfKey(keys.whole(), table.time("--at", at));
        } else {
            throw new UsageException("Say what to take back: either --load N, or --key COLUMN=VALUE and --at TIME.");
        }
        dryRun.around(cli::printer, pipeline, new RetractAction(writing.context(cli, pipeline), target)::run);
    }

    @Override
    boolean wantsSummary() {
        return dryRun.wantsSummary();
    }
}
