package io.annals.job.cli.common;

import io.annals.connectors.files.SourceFiles;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.Pipeline;
import java.io.InputStream;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a command runs in: its streams, folder and environment, and where its Flink comes from.
 *
 * @param terminal whether a person is watching, so that progress may be redrawn in place
 * @param opened is given the pipeline file before anything is done with it
 * @param logs sends the engine's logs to a file, less the secrets; it returns the file, or null if it has none
 */
public record Host(
        InputStream in,
        PrintWriter out,
        PrintWriter err,
        boolean terminal,
        Path folder,
        Map<String, String> environment,
        Consumer<Pipeline> opened,
        Function<Pipeline, Engine> engines,
        Function<Pipeline, @Nullable Path> logs,
        BooleanSupplier wantsStop) {
    /** A file argument as a location that any task can open. */
    public String locate(String argument) {
        return SourceFiles.locate(argument, folder);
    }
}
