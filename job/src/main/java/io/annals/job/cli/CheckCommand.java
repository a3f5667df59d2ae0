package io.annals.job.cli;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.kafka.Topics;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;

@Command(
        name = "check",
        description = "Validates a pipeline file, and reaches its catalog and topics. Changes nothing.",
        footer = "  annals check pipeline.yaml")
final class CheckCommand extends PipelineCommand {
    @Override
    void run(Pipeline pipeline) {
        List<String> wrong = new ArrayList<>();
        for (TableSpec table : pipeline.tables()) {
            String state;
            try (HistoryTables found = pipeline.locate(table).find()) {
                if (found != null) {
                    found.evolution().notices().forEach(cli.console()::say);
                    if (found.wasRolledBack()) {
                        wrong.add(
                                table.name() + " was rolled back to an earlier snapshot, and no longer agrees with its"
                                        + " journal. 'annals rebuild' repairs it.");
                        continue;
                    }
                }
                state = found == null
                        ? "will be created"
                        : found.isRetracked() ? "exists, and its past will be rebuilt for the new tracking" : "exists";
            }
            String input = "is fed by loads";
            if (!table.topics().isEmpty()) {
                Topics topics = Topics.describe(pipeline.kafka(), table.topics());
                topics.compactionWarnings().forEach(cli.console()::say);
                int partitions = topics.end().size();
                input = "reads " + String.join(", ", table.topics()) + " (" + partitions
                        + (partitions == 1 ? " partition)" : " partitions)");
                if (table.options().format().isAvro()) {
                    requireNonNull(pipeline.registry()).check();
                }
            }
            List<String> tracked = new ArrayList<>(table.definition().tracking().tracked());
            tracked.removeAll(table.definition().key());
            cli.host()
                    .out()
                    .println(SafeText.line(table.name() + ": ok. It " + state + ", " + input + ", and tracks "
                            + (tracked.isEmpty() ? "only which keys exist" : String.join(", ", tracked)) + "."));
        }
        if (!wrong.isEmpty()) {
            throw new UserException(String.join("\n", wrong));
        }
    }
}
