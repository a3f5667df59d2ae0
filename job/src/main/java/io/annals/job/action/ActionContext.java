package io.annals.job.action;

import io.annals.connectors.iceberg.commit.TakeoverPolicy;
import io.annals.job.batch.ReplayRunner;
import io.annals.job.engine.Engine;
import io.annals.job.engine.ProgressListener;
import io.annals.job.pipeline.Pipeline;

/** What every command that writes is given. */
public record ActionContext(Pipeline pipeline, Engine engine, ProgressListener listener, TakeoverPolicy takeover) {
    ReplayRunner replays() {
        return new ReplayRunner(engine, pipeline, listener::progress);
    }
}
