package io.annals.job.cli;

import io.annals.core.Words;
import io.annals.core.problem.UserException;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.verify.Verify;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.configuration.Configuration;
import picocli.CommandLine.Command;

@Command(
        name = "verify",
        description = "Recomputes the history from the journal in SQL, and prints the keys that differ.",
        footer = "  annals verify pipeline.yaml")
final class VerifyCommand extends PipelineCommand.Summarized {
    private static final int MAX_KEYS_IN_SUMMARY = 100;

    @Override
    void run(Pipeline pipeline) {
        Engine engine = cli.engine(pipeline);
        engine.prepare();
        List<String> failures = new ArrayList<>();
        eachExisting(pipeline, tables -> {
            AtomicLong keys = new AtomicLong();
            List<String> first = new ArrayList<>();
            Configuration batch = FlinkSettings.batch(engine.configuration(), pipeline);
            Verify.differences(engine.environment(batch), tables, key -> {
                String named = tables.tableSchema().describe(key);
                if (keys.incrementAndGet() <= MAX_KEYS_IN_SUMMARY) {
                    first.add(named);
                }
                printLine(tables.name() + " " + named);
            });
            cli.console().report(tables.name(), Map.of("differing_keys", keys.get(), "keys", first));
            if (keys.get() == 0) {
                cli.say(tables.name() + " agrees with its journal.");
            } else {
                String cause = tables.isRetracked()
                        ? ", under the pipeline file's new tracking"
                        : tables.followsEarlierRules() ? ", under rules that are new since it was last written" : "";
                failures.add(tables.name() + " differs from its journal for " + Words.count(keys.get(), "key") + cause
                        + ". 'annals rebuild' repairs it.");
            }
        });
        if (!failures.isEmpty()) {
            throw new UserException(String.join("\n", failures));
        }
    }
}
