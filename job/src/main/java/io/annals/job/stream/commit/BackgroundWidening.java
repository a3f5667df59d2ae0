package io.annals.job.stream.commit;

import io.annals.core.Pools;
import io.annals.core.journal.LogEntry;
import io.annals.core.schema.SourceField;
import io.annals.core.schema.TypeChangedException;
import io.annals.job.stream.protocol.TaskRuntime;
import io.annals.store.HistoryStore;
import io.annals.store.StoreWriter;
import io.annals.store.migration.Migration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Migrates a table's journal to the wider columns that its records need, while the job has given the table up. It takes the table as a
 * command would, beside the job's other work. The job then builds the history again as it catches up.
 */
final class BackgroundWidening {
    private static final LogEntry.Author AUTHOR = new LogEntry.Author("(job)", "Records have come with wider types.");

    private final HistoryStore store;
    private final TaskRuntime runtime;
    private final List<SourceField> wanted = new ArrayList<>();
    private @Nullable Future<?> running;

    BackgroundWidening(HistoryStore store, TaskRuntime runtime) {
        this.store = store;
        this.runtime = runtime;
    }

    void want(List<SourceField> fields) {
        wanted.addAll(fields);
    }

    boolean isWanted() {
        return !wanted.isEmpty();
    }

    /** Starts the work if it has not begun, and returns whether it is done. It throws what the work has thrown. */
    boolean step() {
        if (running == null) {
            HistoryStore expecting = store.expecting(List.copyOf(wanted));
            running = Pools.submit(runtime.maintenance(), () -> widen(expecting));
        }
        Future<?> work = running;
        if (!work.isDone()) {
            return false;
        }
        clear();
        Pools.await(work);
        return true;
    }

    /** Forgets the fields, or stops the work on them. */
    void clear() {
        Optional.ofNullable(running).ifPresent(work -> work.cancel(true));
        running = null;
        wanted.clear();
    }

    private void widen(HistoryStore expecting) {
        // A migration may have come since the table was given up, and this job's pipeline file may then be too old to
        // decide anything.
        expecting.open().close();
        try (BackgroundClaim command = new BackgroundClaim(runtime);
                Migration migration = Migration.widening(expecting)) {
            migration.prepare();
            try (StoreWriter writer = command.claim(migration.asStored(), false)) {
                expecting.open().close();
                migration.commit(writer, AUTHOR, runtime.process());
            }
        } catch (TypeChangedException e) {
            Migration.noteConflicts(store, e, false, runtime.process());
            throw e;
        }
    }
}
