package io.annals.job.cli;

import io.annals.connectors.UsageException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.job.action.EraseAction;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.KeyFilter;
import io.annals.job.query.VersionQuery;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "erase",
        description = "Removes a key from history, journal and rejects for good, and keeps it from coming back.",
        footer = "  annals erase pipeline.yaml --key id=7 --yes")
final class EraseCommand extends PipelineCommand {
    @Option(names = "--key", paramLabel = "COLUMN=VALUE", description = "The key, a column at a time.")
    private List<String> key = new ArrayList<>();

    @Option(names = "--yes", description = "Does it. Without this, it only says how much there is to erase.")
    private boolean confirmed;

    @Mixin
    private Writing writing;

    @Override
    void run(Pipeline pipeline) {
        TableSpec table = pipeline.single();
        KeyFilter keys = new KeyFilter(table, table.definition().initialSchema(), key);
        EraseAction erase = new EraseAction(pipeline, keys.whole(), cli.console());
        if (confirmed) {
            erase.run(() -> cli.engine(pipeline), writing.takeover());
            return;
        }
        try (HistoryTables tables = HistoryTables.open(pipeline.catalog(), table.definition())) {
            AtomicLong versions = new AtomicLong();
            new VersionQuery(tables, keys, null).stored(row -> versions.incrementAndGet());
            throw new UsageException(
                    erase.extent(tables, versions.get()) + ". Erasing cannot be undone, and expires all"
                            + " earlier snapshots of the table. Nothing was erased: add --yes.");
        }
    }
}
