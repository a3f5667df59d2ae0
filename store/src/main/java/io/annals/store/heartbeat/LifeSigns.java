package io.annals.store.heartbeat;

import io.annals.core.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Judges by heartbeats whether their writers live, though their clocks may differ from this one. A heartbeat with a recent time
 * counts as life. One that looks a minute old may be a dead writer's, or a live one's whose clock is a minute behind. Only
 * reading it again tells which: a live writer rewrites it. So this remembers what it has been shown, by its own steady clock.
 */
final class LifeSigns {

    /** A live writer rewrites its heartbeat every 10 to 15 s. */
    static final Duration WATCH = Duration.ofSeconds(25);

    private static final long SILENCE_MILLIS = HeartbeatRecord.SILENCE.toMillis();
    private static final long MEMORY_MILLIS = Duration.ofMinutes(10).toMillis();

    enum Verdict {
        ALIVE,
        /** The writer has said that it has ended, or its process is known to have. */
        ENDED,
        /** The heartbeat has been watched, and has not changed. */
        SILENT,
        /** The heartbeat must be read again. */
        UNSURE
    }

    /** The time in a heartbeat; when that was first found there; and when the last read that found it began. */
    private record Sighting(long timestamp, long first, long last) {}

    /** One process's heartbeats, for all its tables. They share a clock, so watching one table tells about the others. */
    private static final class Writer {
        final Map<String, Sighting> byLocation = new HashMap<>();

        /** The writer's clock is at least this far ahead of the steady one. */
        long lead = Long.MIN_VALUE;

        /** The writer counts as alive until this time, since one of its heartbeats has been seen to change. */
        long aliveUntil = Long.MIN_VALUE;

        long shownAt;
    }

    private final Clock clock;
    private final Map<List<?>, Writer> writers = new HashMap<>();

    LifeSigns(Clock clock) {
        this.clock = clock;
    }

    /**
     * Judges a heartbeat that has just been read.
     *
     * @param readFrom the steady clock from before the read, since a slow read may give an outdated heartbeat
     * @param watch for how long a heartbeat with an unlikely time must stay unchanged
     */
    synchronized Verdict judge(String location, HeartbeatRecord heartbeat, long readFrom, Duration watch) {
        if (heartbeat.hasEnded()) {
            return Verdict.ENDED;
        }
        long now = clock.steadyMillis();
        writers.values().removeIf(writer -> now - writer.shownAt > MEMORY_MILLIS);
        Writer writer = writers.computeIfAbsent(
                List.of(heartbeat.host(), heartbeat.pid(), heartbeat.processStart(), String.valueOf(heartbeat.id())),
                any -> new Writer());
        writer.shownAt = now;

        Sighting before = writer.byLocation.get(location);
        long first = before != null && before.timestamp == heartbeat.timestamp() ? before.first : now;
        if (before != null && before.timestamp != heartbeat.timestamp()) {
            writer.aliveUntil = Math.max(writer.aliveUntil, before.last + SILENCE_MILLIS);
            writer.lead = Long.MIN_VALUE; // Its clock may have been set meanwhile.
        }
        writer.byLocation.put(location, new Sighting(heartbeat.timestamp(), first, readFrom));
        writer.lead = Math.max(writer.lead, heartbeat.timestamp() - first);

        long leastAge = readFrom + writer.lead - heartbeat.timestamp();
        if (readFrom - first >= SILENCE_MILLIS) {
            return Verdict.SILENT;
        } else if (Math.abs(clock.millis() - heartbeat.timestamp()) < SILENCE_MILLIS
                || (now < writer.aliveUntil && leastAge < SILENCE_MILLIS)) {
            return Verdict.ALIVE;
        }
        return leastAge >= watch.toMillis() ? Verdict.SILENT : Verdict.UNSURE;
    }
}
