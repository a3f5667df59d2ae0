package io.annals.job.cli;

import io.annals.core.problem.UsageException;
import io.annals.core.problem.UserException;
import io.annals.job.output.Printer;
import io.annals.job.pipeline.Durations;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.status.StatusColumns;
import io.annals.job.status.StatusQuery;
import io.annals.job.status.TableStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "status",
        description = "Prints each table's writer, last commit, lag, open rejects and sizes. It needs no running job.",
        footer = "  annals status pipeline.yaml --max-lag 5m")
final class StatusCommand extends PipelineCommand implements PipelineCommand.TakesPatterns {
    @Option(
            names = "--max-lag",
            paramLabel = "DURATION",
            description =
                    "Exits with 1 if a table is further behind its topics, or if its lag is unknown. It cannot see a connector that is down.")
    private @Nullable String maxLag;

    @Mixin
    private Output output;

    @Override
    void run(Pipeline pipeline) {
        Optional<Duration> limit = Optional.ofNullable(maxLag).map(StatusCommand::duration);
        StatusColumns columns = output.isTable() ? StatusColumns.brief() : StatusColumns.exact(cli.console()::worded);
        Set<String> messages = new LinkedHashSet<>();
        List<String> failures = new ArrayList<>();
        try (StatusQuery query = new StatusQuery(pipeline);
                Printer printer = cli.printer(output.format)) {
            printer.columns(columns.names());
            query.read(status -> {
                printer.row(columns.values(status));
                messages.addAll(status.drift());
                if (status.problem() != null) {
                    boolean parked = status.state() == TableStatus.State.PARKED;
                    messages.add((parked ? status.table() + " is parked: " : "") + status.problem());
                }
                limit.flatMap(status::beyond).ifPresent(failures::add);
            });
        }
        messages.forEach(cli::say);
        if (!failures.isEmpty()) {
            throw new UserException(String.join("\n", failures));
        }
    }

    private static Duration duration(String text) {
        try {
            return Durations.parse(text);
        } catch (IllegalArgumentException e) {
            throw new UsageException("--max-lag takes a duration with its unit, such as 30s, 5m or 2h.");
        }
    }
}
