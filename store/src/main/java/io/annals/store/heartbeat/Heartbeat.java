package io.annals.store.heartbeat;

import io.annals.core.problem.UnreachableException;
import io.annals.store.catalog.CompleteThrough;
import io.annals.store.heartbeat.HeartbeatRecord.Role;
import io.annals.store.heartbeat.HeartbeatRecord.State;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A writer's sign of life, rewritten every few seconds, and the requests by which a command asks a job for its table.
 * Heartbeats only keep a writer from being replaced by accident. The fence in each commit keeps the tables right, even where
 * clocks or stores fail.
 */
public final class Heartbeat {
    private static final Logger LOG = LoggerFactory.getLogger(Heartbeat.class);
    private static final long WRITE_MILLIS = 10_000;
    private static final long LISTEN_MILLIS = 500;
    private static final long REQUEST_MILLIS = 1000;

    private final String id;
    private final Role role;
    private final WriterProcess process;
    /** The table that heartbeats are written for; null before the start and after the stop. */
    private @Nullable Writers table;

    private State state = State.ENDED;
    private long epoch;
    private @Nullable String parked;
    private @Nullable CompleteThrough completeThrough;
    private @Nullable StateFigures figures;
    private long writtenAt;
    private boolean stopped;
    private volatile boolean asked;
    private @Nullable HeartbeatFiles requested;
    private long requestedAt;

    /** Nothing is written until {@link #start}. */
    public Heartbeat(String id, Role role, WriterProcess process) {
        this.id = id;
        this.role = role;
        this.process = process;
    }

    public String id() {
        return id;
    }

    public Role role() {
        return role;
    }

    public WriterProcess process() {
        return process;
    }

    /** The last epoch that a heartbeat has been written for, or 0. */
    public synchronized long epoch() {
        return epoch;
    }

    /** A heartbeat that says that this writer is writing in an epoch. */
    public synchronized HeartbeatRecord writing(long inEpoch) {
        return process.record(id, role, State.WRITING, inEpoch, null).with(completeThrough, null);
    }

    /** Says that this command waits for a table. It must be called again and again for as long as the command waits. */
    public synchronized void request(Writers of) {
        if (requested == null || Math.abs(process.clock().millis() - requestedAt) > REQUEST_MILLIS) {
            requested = of.files();
            requestedAt = process.clock().millis();
            requested.write(requested.request(), writing(0));
        }
    }

    /** Says that this command waits no longer. Any other command that still waits soon repeats its own request. */
    public synchronized void withdrawRequest() {
        if (requested != null) {
            requested.write(requested.request(), process.record(id, role, State.ENDED, 0, null));
            requested = null;
        }
    }

    /** Whether a command was waiting for the table at the last poll. Only a job's heartbeat polls. */
    public boolean isAsked() {
        return asked;
    }

    /** Starts to write heartbeats for an epoch, or moves on to that epoch. */
    public synchronized void start(Writers of, long inEpoch, State now) {
        if (stopped) {
            // The calling thread has outlasted its task, which may have restarted. Nothing would stop its heartbeats.
            throw new CancellationException();
        } else if (table == null) {
            process.heartbeats.incrementAndGet();
            schedule();
        }
        table = of;
        epoch = inEpoch;
        asked = false;
        set(now);
    }

    public synchronized void set(State now) {
        state = now;
        if (table != null) {
            writtenAt = process.clock().millis();
            table.files()
                    .write(
                            table.files().writer(epoch),
                            process.record(id, role, state, epoch, parked).with(completeThrough, figures));
        }
    }

    /** Says why the job has stopped reading the table, or with null that it reads again. */
    public synchronized void setParked(@Nullable String reason) {
        if (!Objects.equals(parked, reason)) {
            parked = reason;
            set(state);
        }
    }

    public synchronized @Nullable CompleteThrough completeThrough() {
        return completeThrough;
    }

    /** Says up to when the history is complete. A writer takes that over from the one before it, whose heartbeat its own replaces. */
    public synchronized void setCompleteThrough(@Nullable CompleteThrough through) {
        if (!Objects.equals(completeThrough, through)) {
            completeThrough = through;
            set(state);
        }
    }

    /** The figures go with the next heartbeat. */
    public synchronized void setFigures(StateFigures latest) {
        figures = latest;
    }

    /** Writes one last heartbeat, and stops for good. */
    public synchronized void stop(State last) {
        set(last);
        stopped = true;
        if (table != null) {
            table = null;
            process.heartbeats.decrementAndGet();
        }
    }

    private void schedule() {
        process.timer.schedule(this::tick, LISTEN_MILLIS * process.slowdown());
    }

    private synchronized void tick() {
        Writers of = table;
        if (of == null) {
            return;
        }
        schedule();
        // The difference is negative if the clock has been set back.
        if (Math.abs(process.clock().millis() - writtenAt) >= WRITE_MILLIS) {
            set(state);
        }
        try {
            asked = role == Role.JOB && of.isRequested();
        } catch (UnreachableException e) {
            LOG.debug("Cannot look for a request", e);
        }
    }
}
