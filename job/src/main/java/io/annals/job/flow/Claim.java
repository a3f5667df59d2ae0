package io.annals.job.flow;

import io.annals.connectors.iceberg.Heartbeat;
import io.annals.connectors.iceberg.Tables;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import org.jspecify.annotations.Nullable;

/** The right to write to a table, from the raising of its epoch until this is closed. */
final class Claim implements AutoCloseable {
    private final Tables tables;
    private final boolean created;
    private @Nullable Heartbeat heartbeat;

    private Claim(Tables tables, boolean created) {
        this.tables = tables;
        this.created = created;
    }

    /** Opens a table, and creates it if there is none. Nothing else is written yet. */
    static Claim openOrCreate(Pipeline pipeline, TableSpec table) {
        Tables found = Tables.find(pipeline.catalog(), table.definition());
        return new Claim(found == null ? Tables.create(pipeline.catalog(), table.definition()) : found, found == null);
    }

    static Claim open(Pipeline pipeline, TableSpec table) {
        return new Claim(Tables.open(pipeline.catalog(), table.definition()), false);
    }

    Tables tables() {
        return tables;
    }

    /** Raises the epoch, and applies the pipeline file's edits. */
    void take(Courtesy courtesy, Listener listener) {
        courtesy.check(tables);
        tables.notices().forEach(listener::say);
        Heartbeat.forget(tables);
        tables.claim();
        heartbeat = Heartbeat.start(tables);
    }

    /** Takes back the creation of a table into which nothing has come. */
    void abandon() {
        stopBeating();
        if (created) {
            tables.dropIfEmpty();
        }
    }

    /** A job shows its own signs of life. */
    void stopBeating() {
        if (heartbeat != null) {
            heartbeat.close();
            heartbeat = null;
        }
    }

    @Override
    public void close() {
        stopBeating();
        tables.close();
    }
}
