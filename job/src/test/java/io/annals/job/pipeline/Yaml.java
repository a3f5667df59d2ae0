package io.annals.job.pipeline;

import java.io.File;
import java.nio.file.Files;
import java.util.Map;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.function.Uncheck;

/** Pipelines from their text. */
public final class Yaml {
    private Yaml() {}

    /** The settings are on one line, without the braces. */
    public static TableSpec table(String settings) {
        return pipeline("tables: {shop.items: {" + settings + "}}", Map.of()).single();
    }

    public static Pipeline pipeline(String text, Map<String, String> environment) {
        File file = org.assertj.core.util.Files.newTemporaryFile();
        try {
            return PipelineFile.read(
                    Uncheck.get(() -> Files.writeString(file.toPath(), text)), "pipeline.yaml", environment);
        } finally {
            FileUtils.deleteQuietly(file);
        }
    }
}
