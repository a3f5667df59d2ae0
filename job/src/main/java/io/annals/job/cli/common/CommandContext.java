package io.annals.job.cli.common;

import io.annals.core.problem.AnnalsException;
import io.annals.job.engine.Engine;
import io.annals.job.output.Console;
import io.annals.job.output.Printer;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.PipelineFile;
import java.nio.file.Path;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What every command is given: its surroundings, its console, and the ways to a pipeline file and to Flink. */
public class CommandContext {
    private static final Logger LOG = LoggerFactory.getLogger(CommandContext.class);
    private static final String MORE_MEMORY =
            "\nJava ran out of memory. Give it more, as with ANNALS_JAVA_OPTS=-Xmx8g or a"
                    + " cluster's memory settings, or lower parallelism.default under 'flink'.";

    private final Host host;
    private final Console console;
    private @Nullable Pipeline pipeline;
    private @Nullable Path log;

    protected CommandContext(Host host) {
        this.host = host;
        this.console = new Console(host.out(), host.err(), host.terminal(), host.wantsStop());
    }

    public Host host() {
        return host;
    }

    public Console console() {
        return console;
    }

    public void say(String message) {
        console.say(message);
    }

    public Printer printer(Printer.Format format) {
        return Printer.of(format, host.out(), console::clear);
    }

    public synchronized Pipeline read(String file) {
        pipeline = PipelineFile.read(host.folder().resolve(file), file, host.environment());
        console.hide(pipeline.secrets());
        console.namePipeline(file);
        host.opened().accept(pipeline);
        return pipeline;
    }

    /** Writes a failure that has no message for users to the log, and returns what to tell them of it. */
    public synchronized String logFailure(Throwable error) {
        if (log == null && pipeline != null) {
            startLog(pipeline);
        }
        String trace = ExceptionUtils.stringifyException(error);
        LOG.error(
                "The command failed: {}",
                pipeline == null ? trace : pipeline.secrets().hide(trace));
        String advice = trace.contains(OutOfMemoryError.class.getName()) ? MORE_MEMORY : "";
        String details = log == null ? "" : "\nThe log has the details: " + log;
        return "Failed: " + AnnalsException.reason(error) + advice + details;
    }

    public synchronized void startLog(Pipeline of) {
        log = host.logs().apply(of);
    }

    /** Starts the log, and finds Flink. */
    public Engine engine(Pipeline of) {
        startLog(of);
        return host.engines().apply(of);
    }
}
