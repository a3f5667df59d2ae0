package io.annals.job.cli;

import io.annals.connectors.files.SourceFiles;
import io.annals.core.problem.UsageException;
import io.annals.core.row.Key;
import io.annals.core.row.TableSchema;
import io.annals.job.action.EraseAction;
import io.annals.job.action.KeysFile;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.KeyFilter;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "erase",
        description = "Removes keys from history, journal and rejects for good, and keeps them from coming back.",
        footer = "  annals erase pipeline.yaml --key id=7 --yes")
final class EraseCommand extends PipelineCommand.Summarized {
    @Option(names = "--key", paramLabel = "COLUMN=VALUE", description = "The key, a column at a time.")
    private List<String> key = new ArrayList<>();

    @Option(
            names = "--keys-from",
            paramLabel = "FILE",
            description = "Many keys: CSV, JSON Lines or Parquet with the key's columns.")
    private @Nullable String keysFrom;

    @Option(names = "--yes", description = "Does it. Without this, it only says how much there is to erase.")
    private boolean confirmed;

    @Mixin
    private Writing writing;

    @Override
    void run(Pipeline pipeline) {
        TableSpec table = pipeline.single();
        if (keysFrom != null && !key.isEmpty()) {
            throw new UsageException("Give either --key or --keys-from.");
        }
        TableSchema tableSchema = pipeline.locate(table).tableSchema();
        Set<Key> keys = keysFrom == null
                ? Set.of(new KeyFilter("--key", table, tableSchema, key).whole())
                : KeysFile.read(
                        table,
                        tableSchema,
                        SourceFiles.list(keysFrom, cli.host().locate(keysFrom)));
        EraseAction erase = new EraseAction(writing.context(cli, pipeline), keys);
        if (!confirmed) {
            throw new UsageException(
                    erase.extent()
                            + ". Erasing cannot be undone, and expires all earlier snapshots of the table. Nothing was erased: add --yes.");
        }
        erase.run();
    }
}
