package io.annals.connectors.iceberg.commit;

import io.annals.connectors.UnreachableException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A writer's sign of life, rewritten every few seconds, and the requests by which a command asks a job for its table.
 * It assumes nothing of clocks or stores: all of this only saves a writer from being replaced by accident, and the
 * {@link Fence} is what keeps the tables right.
 */
public final class Heartbeat {
    private static final Logger LOG = LoggerFactory.getLogger(Heartbeat.class);
    private static final long BEAT_MILLIS = 10_000;
    private static final long LISTEN_MILLIS = 500;
    private static final long REQUEST_MILLIS = 1000;
    private static final ScheduledThreadPoolExecutor TIMER = timer();
    private static final int TABLES_AT_FULL_PACE = 20;
    private static final int MAX_SLOWDOWN = 10;
    private static final AtomicInteger BEATING = new AtomicInteger();

    private final String id;
    private final Beat.Role role;
    private @Nullable BeatFiles files;
    private @Nullable Future<?> ticking;
    private Beat.State state = Beat.State.ENDED;
    private long epoch;
    private @Nullable String parked;
    private long writtenAt;
    private long turns;
    private boolean stopped;
    private volatile boolean asked;
    private @Nullable BeatFiles requested;
    private long requestedAt;

    /** It is silent until its writer has a table. */
    public Heartbeat(String id, Beat.Role role) {
        this.id = id;
        this.role = role;
    }

    /** How many times less often each table is looked at, so that an idle job with many costs little more than one with few. */
    public static int slowdown() {
        return Math.min(MAX_SLOWDOWN, 1 + BEATING.get() / TABLES_AT_FULL_PACE);
    }

    /** Ends the heartbeat of a job that is known to have ended. */
    public static void end(HistoryTables tables, String job) {
        BeatFiles files = new BeatFiles(tables.journal());
        Beat.in(tables.journal().properties(), StoredProperties.JOB)
                .filter(last -> last.isOf(job))
                .ifPresent(last -> files.write(
                        files.writer(last.epoch()), Beat.now(job, Beat.Role.JOB, Beat.State.ENDED, last.epoch())));
    }

    /** Whether a command is waiting for the tables right now. */
    public static boolean isWanted(HistoryTables tables) {
        return isWanted(new BeatFiles(tables.journal()));
    }

    /** Says that this command waits for the tables. It must say so again now and then. */
    public synchronized void request(HistoryTables tables) {
        if (requested == null || Math.abs(System.currentTimeMillis() - requestedAt) > REQUEST_MILLIS) {
            requested = new BeatFiles(tables.journal());
            requestedAt = System.currentTimeMillis();
            requested.write(requested.request(), Beat.now(id, role, Beat.State.WRITING, 0));
        }
    }

    /** Says that it waits no longer. Any other that does will soon say so again. */
    public synchronized void withdrawRequest() {
        if (requested != null) {
            requested.write(requested.request(), Beat.now(id, role, Beat.State.ENDED, 0));
            requested = null;
        }
    }

    /** Whether a command was waiting at the last look. Only a job looks. */
    public boolean isAsked() {
        return asked;
    }

    /** Starts to beat for an epoch, or moves on to it. */
    public synchronized void start(HistoryTables tables, long of, Beat.State now) {
        if (stopped) {
            // A thread has outlasted its task. Nothing would stop its beats, and the task may have been restarted.
            throw new CancellationException();
        }
        files = new BeatFiles(tables.journal());
        epoch = of;
        asked = false;
        set(now);
        if (ticking == null) {
            BEATING.incrementAndGet();
            schedule();
        }
    }

    public synchronized void set(Beat.State now) {
        state = now;
        if (files != null) {
            writtenAt = System.currentTimeMillis();
            files.write(files.writer(epoch), Beat.now(id, role, state, epoch).parkedFor(parked));
        }
    }

    /** Says why the job has stopped reading the table, or with null that it reads again. */
    public synchronized void setParked(@Nullable String reason) {
        if (!Objects.equals(parked, reason)) {
            parked = reason;
            set(state);
        }
    }

    /** Stops beating for good, with a last word. */
    public synchronized void stop(Beat.State last) {
        set(last);
        stopped = true;
        files = null;
        if (ticking != null) {
            ticking.cancel(false);
            ticking = null;
            BEATING.decrementAndGet();
        }
    }

    String id() {
        return id;
    }

    Beat.Role role() {
        return role;
    }

    private void schedule() {
        long turn = ++turns;
        ticking = TIMER.schedule(() -> tick(turn), LISTEN_MILLIS * slowdown(), TimeUnit.MILLISECONDS);
    }

    private synchronized void tick(long turn) {
        if (ticking == null || turn != turns) {
            return;
        }
        schedule();
        // The clock may have been set back.
        if (Math.abs(System.currentTimeMillis() - writtenAt) >= BEAT_MILLIS) {
            set(state);
        }
        try {
            asked = role == Beat.Role.JOB && files != null && isWanted(files);
        } catch (UnreachableException e) {
            LOG.debug("Cannot look for a request", e);
        }
    }

    /** A request from a clock that differs counts from the look that finds it rewritten. */
    private static boolean isWanted(BeatFiles files) {
        long readFrom = LifeSigns.SHARED.now();
        return files.read(files.request())
                .map(request -> LifeSigns.SHARED.judge(files.request(), request, readFrom, LifeSigns.WATCH))
                .equals(Optional.of(LifeSigns.Verdict.ALIVE));
    }

    /** Its threads end when nothing beats, so that they keep no job's classes loaded. */
    private static ScheduledThreadPoolExecutor timer() {
        ScheduledThreadPoolExecutor timer =
                new ScheduledThreadPoolExecutor(2, new ExecutorThreadFactory("annals-heartbeat"));
        timer.setKeepAliveTime(5, TimeUnit.SECONDS);
        timer.allowCoreThreadTimeOut(true);
        timer.setRemoveOnCancelPolicy(true);
        return timer;
    }
}
