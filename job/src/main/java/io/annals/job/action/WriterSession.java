package io.annals.job.action;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.Heartbeat;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import org.jspecify.annotations.Nullable;

/** The right to write to a table, from the raising of its epoch until this is closed. */
final class WriterSession implements AutoCloseable {
    private final HistoryTables tables;
    private final boolean created;
    private @Nullable Heartbeat heartbeat;

    private WriterSession(HistoryTables tables, boolean created) {
        this.tables = tables;
        this.created = created;
    }

    /** Opens a table, and creates it if there is none. Nothing else is written yet. */
    static WriterSession openOrCreate(Pipeline pipeline, TableSpec table) {
        HistoryTables found = HistoryTables.find(pipeline.catalog(), table.definition());
        return new WriterSession(
                found == null ? HistoryTables.create(pipeline.catalog(), table.definition()) : found, found == null);
    }

    static WriterSession open(Pipeline pipeline, TableSpec table) {
        return new WriterSession(HistoryTables.open(pipeline.catalog(), table.definition()), false);
    }

    HistoryTables tables() {
        return tables;
    }

    /** Raises the epoch, and applies the pipeline file's edits. */
    void take(TakeoverPolicy takeover, ProgressListener listener) {
        takeover.check(tables);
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
