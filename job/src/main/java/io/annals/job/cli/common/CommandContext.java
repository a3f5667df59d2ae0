package io.annals.job.cli.common;

import io.annals.job.engine.Engine;
import io.annals.job.output.Console;
import io.annals.job.output.Printer;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.PipelineFile;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** What every command is given: its surroundings, its console, and the ways to a pipeline file and to Flink. */
public class CommandContext {
    private final Host host;
    private final Console console;
    protected @Nullable Pipeline pipeline;
    protected @Nullable Path log;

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

    public Pipeline read(String file) {
        pipeline = PipelineFile.read(host.folder().resolve(file), file, host.environment());
        console.hide(pipeline.secrets());
        console.namePipeline(file);
        host.opened().accept(pipeline);
        return pipeline;
    }

    public void startLog(Pipeline of) {
        log = host.logs().apply(of);
    }

    /** Starts the log, and finds Flink. */
    public Engine engine(Pipeline of) {
        startLog(of);
        return host.engines().apply(of);
    }
}
