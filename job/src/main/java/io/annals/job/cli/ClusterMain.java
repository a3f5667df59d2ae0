package io.annals.job.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.core.problem.UserException;
import io.annals.job.cli.common.Host;
import io.annals.job.engine.Engine;
import io.annals.job.operator.ClassUnloading;
import io.annals.job.pipeline.Pipeline;
import io.annals.store.catalog.CatalogSettings;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.commons.io.file.PathUtils;

/** The job jar's entry: runs a command on the Flink cluster that calls it. It must not end the process. */
public final class ClusterMain {
    private static final String PACKED_PIPELINE = "pipeline.yaml";

    private ClusterMain() {}

    /** Amazon's managed Flink passes no arguments, so without any this runs the pipeline file that is packed into the jar. */
    public static void main(String[] args) throws IOException {
        URL packed = ClusterMain.class.getResource("/" + PACKED_PIPELINE);
        if (args.length > 0 || packed == null) {
            execute(Path.of("").toAbsolutePath(), args);
            return;
        }
        Path folder = Files.createTempDirectory("annals-pipeline");
        try {
            PathUtils.copyFile(packed, folder.resolve(PACKED_PIPELINE));
            execute(folder, "run", PACKED_PIPELINE);
        } finally {
            PathUtils.deleteDirectory(folder);
        }
    }

    private static void execute(Path folder, String... args) {
        AtomicReference<String> last = new AtomicReference<>("");
        PrintWriter err = new PrintWriter(System.err, true, UTF_8) {
            @Override
            public void println(String message) {
                last.set(message);
                super.println(message);
            }
        };
        Host host = new Host(
                System.in,
                new PrintWriter(System.out, false, UTF_8),
                err,
                false,
                folder,
                System.getenv(),
                pipeline -> {},
                ClusterMain::engine,
                pipeline -> null,
                () -> false);
        int status;
        try {
            status = Cli.execute(host, args);
        } finally {
            ClassUnloading.endProgram();
        }
        if (status != 0) {
            // Flink shows only an exception: in its client, in its web page, and in an operator's status.
            UserException failure = new UserException(requireNonNull(last.get()));
            failure.setStackTrace(new StackTraceElement[0]);
            throw failure;
        }
    }

    private static Engine engine(Pipeline pipeline) {
        if (pipeline.catalog().isEmbedded()) {
            throw CatalogSettings.notForClusters();
        }
        return Engine.cluster();
    }
}
