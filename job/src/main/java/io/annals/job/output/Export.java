package io.annals.job.output;

import static java.util.Objects.requireNonNull;

import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UsageException;
import io.annals.core.problem.UserException;
import io.annals.job.query.VersionColumns;
import io.annals.job.query.VersionQuery;
import io.annals.store.history.WrittenVersion;
import io.annals.store.parquet.ParquetAppender;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.FilenameUtils;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.encryption.EncryptedFiles;

/** Writes versions to a local file, in the form that its name asks for. The file appears whole or not at all. */
public final class Export {
    private static final Map<String, String> PARQUET = Map.ofEntries(
            Map.entry(TableProperties.PARQUET_COMPRESSION, "zstd"),
            Map.entry(TableProperties.PARQUET_COMPRESSION_LEVEL, "1"),
            Map.entry(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, Integer.toString(32 << 20)));
    private static final Set<String> ENDINGS = Set.of("parquet", "jsonl", "ndjson", "json", "csv");

    private final Path file;
    private final String ending;
    private final boolean exact;
    private final boolean overwrite;
    private long rows;
    private long guarded;

    /** Refuses at once a file that cannot be written. */
    public Export(Path file, boolean exact, boolean overwrite) {
        this.file = file;
        this.exact = exact;
        this.overwrite = overwrite;
        ending = FilenameUtils.getExtension(file.toString()).toLowerCase(Locale.ROOT);
        if (!ENDINGS.contains(ending)) {
            throw new UsageException(
                    "The name of " + file + " does not say what to write. End it in .parquet, .jsonl or .csv.");
        } else if (Files.isDirectory(file)) {
            throw new UsageException(file + " is a folder. Name a file.");
        } else if (!Files.isDirectory(requireNonNull(file.getParent()))) {
            throw new UsageException("There is no folder " + file.getParent() + ". Create it first.");
        } else if (!overwrite && Files.exists(file)) {
            throw new UserException(file + " exists. Choose another name, or give --overwrite.");
        }
    }

    /** Writes the versions that were valid at a time, or all for {@link Micros#NONE}, and returns their number. */
    public long write(VersionQuery versions, long asOf) {
        VersionColumns columns = new VersionColumns(versions.tableSchema());
        Consumer<Consumer<WrittenVersion>> source = out -> versions.read(asOf, out.andThen(row -> rows++));
        Path partial = file.resolveSibling(".annals-" + UUID.randomUUID() + ".partial");
        partial.toFile().deleteOnExit();
        try {
            Files.createFile(partial);
            if (ending.equals("parquet")) {
                writeParquet(partial, columns, source);
            } else {
                writeText(partial, columns, source);
            }
            if (overwrite) {
                Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
            } else {
                Files.move(partial, file);
            }
            return rows;
        } catch (IOException e) {
            throw new UserException("Cannot write " + file + ": " + AnnalsException.reason(e)
                    + ". Check its folder's rights and space.");
        } finally {
            FileUtils.deleteQuietly(partial.toFile());
        }
    }

    /** How many values of a CSV file have got an apostrophe. */
    public long guarded() {
        return guarded;
    }

    private static void writeParquet(Path to, VersionColumns columns, Consumer<Consumer<WrittenVersion>> source)
            throws IOException {
        Files.delete(to);
        try (ParquetAppender parquet = new ParquetAppender(
                EncryptedFiles.plainAsEncryptedOutput(org.apache.iceberg.Files.localOutput(to.toFile())),
                columns.schema(),
                PARQUET,
                MetricsConfig.getDefault())) {
            source.accept(row -> parquet.add(columns.cells(row)));
        }
    }

    private void writeText(Path to, VersionColumns columns, Consumer<Consumer<WrittenVersion>> source)
            throws IOException {
        try (PrintWriter out = new PrintWriter(Files.newBufferedWriter(to));
                Printer printer = ending.equals("csv") ? new CsvPrinter(out, exact) : new JsonPrinter(out)) {
            try {
                printer.columns(columns.names());
                source.accept(row -> printer.row(columns.values(row)));
                printer.checkWritten();
            } catch (UncheckedIOException e) {
                if (out.checkError()) {
                    throw e.getCause();
                }
                throw e;
            }
            guarded = printer instanceof CsvPrinter csv ? csv.guarded() : 0;
        }
    }
}
