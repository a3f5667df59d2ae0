package io.annals.job.cli;

import io.annals.connectors.UsageException;
import io.annals.core.row.Key;
import io.annals.job.action.RetractAction;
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
        Integer number = load;
        if (number != null && key.isEmpty() && at == null) {
            dryRun.around(cli, pipeline, planned -> retract(pipeline).load(number, planned));
        } else if (number == null && at != null) {
            Key whole = new KeyFilter(table, table.definition().initialSchema(), key).whole();
            long time = table.time("--at", at);
            dryRun.around(cli, pipeline, planned -> retract(pipeline).changes(whole, time, planned));
        } else {
            throw new UsageException("Say what to take back: either --load N, or --key COLUMN=VALUE and --at TIME.");
        }
    }

    private RetractAction retract(Pipeline pipeline) {
        return new RetractAction(cli.engine(pipeline), pipeline, cli.console(), writing.takeover());
    }
}
