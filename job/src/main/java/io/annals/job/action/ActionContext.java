package io.annals.job.action;

import io.annals.job.batch.ReplayRunner;
import io.annals.job.engine.Engine;
import io.annals.job.engine.ProgressListener;
import io.annals.job.pipeline.Pipeline;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.WriterProcess;

/** What every command that writes is given. */
public record ActionContext(Pipeline pipeline, Engine engine, ProgressListener listener, TakeoverPolicy takeover) {
    void say(String message) {
        listener.say(message);
    }

    WriterProcess process() {
        return WriterProcess.LOCAL;
    }

    ReplayRunner replays() {
        return new ReplayRunner(engine, pipeline, listener::progress);
    }
}
