package io.annals.store.heartbeat;

import io.annals.core.Clock;
import io.annals.core.Pools;
import io.annals.store.heartbeat.HeartbeatRecord.Role;
import io.annals.store.heartbeat.HeartbeatRecord.State;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A process in which writers run: its clock, the timer of their heartbeats, and what it has seen of other writers' heartbeats. */
public final class WriterProcess {
    public static final WriterProcess LOCAL = new WriterProcess(LocalProcesses.OWN, Clock.SYSTEM, localTimer());

    private static final int TABLES_AT_FULL_PACE = 20;
    private static final int MAX_SLOWDOWN = 10;

    /**
     * What tells a process from all others.
     *
     * @param pidSpace equal for two processes only if each sees the other under its own pid; null where that is unknown
     */
    public record Id(
            String host, long pid, long start, @Nullable String pidSpace) {}

    /** Runs a task once, after a delay in milliseconds. */
    public interface Timer {
        void schedule(Runnable task, long delayMillis);
    }

    final Timer timer;
    final LifeSigns lifeSigns;
    /** The number of heartbeats that are being written. */
    final AtomicInteger heartbeats = new AtomicInteger();

    private final Id id;
    private final Clock clock;

    public WriterProcess(Id id, Clock clock, Timer timer) {
        this.id = id;
        this.clock = clock;
        this.timer = timer;
        this.lifeSigns = new LifeSigns(clock);
    }

    public Clock clock() {
        return clock;
    }

    /** How many times less often each table is polled, so that an idle job with many tables costs little more than one with few. */
    public int slowdown() {
        return Math.min(MAX_SLOWDOWN, 1 + heartbeats.get() / TABLES_AT_FULL_PACE);
    }

    /** A heartbeat of one of this process's writers, dated now. */
    HeartbeatRecord record(String writer, Role role, State state, long epoch, @Nullable String parked) {
        long timestamp = state == State.ENDED ? 0 : clock.millis();
        return new HeartbeatRecord(
                id.host, id.pid, id.start, timestamp, writer, role, state, epoch, parked, id.pidSpace, null, null);
    }

    /** The timer's threads end when no heartbeat is running, so that they keep no job's classes loaded. */
    private static Timer localTimer() {
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(2, Pools.daemons("annals-heartbeat"));
        timer.setKeepAliveTime(5, TimeUnit.SECONDS);
        timer.allowCoreThreadTimeOut(true);
        return (task, delay) -> {
            Future<?> unused = timer.schedule(task, delay, TimeUnit.MILLISECONDS);
        };
    }
}
