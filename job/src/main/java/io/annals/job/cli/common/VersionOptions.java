package io.annals.job.cli.common;

import io.annals.core.problem.UsageException;
import io.annals.core.row.Micros;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.KeyFilter;
import io.annals.job.query.VersionQuery;
import io.annals.store.StoreSnapshot;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that pick a history's versions. */
public final class VersionOptions {
    @Option(names = "--key", paramLabel = "COLUMN=VALUE", description = "Only keys with this value.")
    public List<String> key = new ArrayList<>();

    @Option(
            names = "--known-at",
            paramLabel = "TIME",
            description = "The history as it stood with what had been recorded by then.")
    public @Nullable String knownAt;

    /** The option that picks one time's versions. */
    public static final class AsOf {
        @Option(names = "--as-of", paramLabel = "TIME", description = "Only the versions that were valid then.")
        public @Nullable String text;

        /** The time, or {@link Micros#NONE}. */
        public long time(TableSpec table) {
            if (text != null && table.definition().validity() == null) {
                throw new UsageException(
                        table.name() + " has 'scd: 1', so it keeps no past for --as-of. Try --known-at.");
            }
            return text == null ? Micros.NONE : table.time("--as-of", text);
        }
    }

    public VersionQuery query(TableSpec table, StoreSnapshot tables) {
        KeyFilter keys = new KeyFilter("--key", table, tables.tableSchema(), key);
        return new VersionQuery(tables, keys, knownAt == null ? Micros.NONE : table.time("--known-at", knownAt));
    }
}
