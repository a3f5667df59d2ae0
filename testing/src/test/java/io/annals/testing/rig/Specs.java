package io.annals.testing.rig;

import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.PipelineFile;
import io.annals.job.pipeline.TableSpec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Tables from their settings, by way of a real pipeline file. */
public final class Specs {
    private static final Map<String, TableSpec> TABLES = new ConcurrentHashMap<>();

    private Specs() {}

    /** JSON from text that has single quotes for double ones. */
    public static String json(String text) {
        return text.replace('\'', '"');
    }

    /** The settings are YAML on one line, without the braces. */
    public static TableSpec table(String settings) {
        return TABLES.computeIfAbsent(
                settings,
                any -> pipeline("tables: {shop.items: {" + settings + "}}", Map.of())
                        .single());
    }

    public static Pipeline pipeline(String yaml, Map<String, String> environment) {
        try {
            Path file = Files.createTempFile("pipeline", ".yaml");
            try {
                return PipelineFile.read(Files.writeString(file, yaml), "pipeline.yaml", environment);
            } finally {
                Files.delete(file);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
