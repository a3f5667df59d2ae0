package io.annals.connectors.iceberg.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.core.Json;
import io.annals.core.UserException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Instant;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.iceberg.io.FileIO;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A writer's sign of life: a small file beside the journal, rewritten every few seconds. It is a courtesy that
 * saves a running job from being replaced by accident. The epoch is what keeps the tables right.
 */
public final class Heartbeat implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Heartbeat.class);
    private static final long BEAT_SECONDS = 10;
    private static final long SILENCE_MILLIS = 45_000;

    /** Which process wrote the file, and when. */
    record Beat(
            @JsonProperty("host") String host,
            @JsonProperty("pid") long pid,
            @JsonProperty("processStart") long processStart,
            @JsonProperty("at") long at) {}

    private final FileIO io;
    private final String location;
    private final ScheduledExecutorService timer =
            Executors.newSingleThreadScheduledExecutor(new ExecutorThreadFactory("annals-heartbeat"));
    private final Future<?> beating;

    private Heartbeat(HistoryTables tables) {
        io = tables.journal().io();
        location = location(tables);
        beat();
        beating = timer.scheduleWithFixedDelay(this::beat, BEAT_SECONDS, BEAT_SECONDS, TimeUnit.SECONDS);
    }

    public static Heartbeat start(HistoryTables tables) {
        return new Heartbeat(tables);
    }

    /** Refuses if the writer of the current epoch shows signs of life. The text says how to take over. */
    public static void checkSilent(HistoryTables tables, String takeOver) {
        Beat beat;
        try (InputStream in =
                tables.journal().io().newInputFile(location(tables)).newStream()) {
            beat = Json.read(new String(in.readAllBytes(), UTF_8), Beat.class);
        } catch (IOException | RuntimeException e) {
            LOG.debug("No sign of a writer of {}", tables.name(), e);
            return;
        }
        long age = System.currentTimeMillis() - beat.at;
        boolean died = beat.host.equals(host())
                && ProcessHandle.of(beat.pid).map(Heartbeat::startOf).orElse(-1L) != beat.processStart;
        if (age < SILENCE_MILLIS && !died) {
            throw new UserException(
                    tables.name() + " has a writer: process " + beat.pid + " on " + beat.host + ", last seen "
                            + Math.max(0, age / 1000) + " s ago. Stop it first, or " + takeOver + " to replace it.");
        }
    }

    /** Removes the file of a writer that is about to be replaced. */
    public static void forget(HistoryTables tables) {
        delete(tables.journal().io(), location(tables));
    }

    @Override
    public synchronized void close() {
        beating.cancel(false);
        timer.shutdown();
        delete(io, location);
    }

    private synchronized void beat() {
        if (timer.isShutdown()) {
            return;
        }
        ProcessHandle self = ProcessHandle.current();
        try (OutputStream out = io.newOutputFile(location).createOrOverwrite()) {
            out.write(Json.write(new Beat(host(), self.pid(), startOf(self), System.currentTimeMillis()))
                    .getBytes(UTF_8));
        } catch (IOException | RuntimeException e) {
            LOG.warn("Cannot write {}", location, e);
        }
    }

    private static void delete(FileIO io, String location) {
        try {
            io.deleteFile(location);
        } catch (RuntimeException e) {
            LOG.debug("Cannot delete {}", location, e);
        }
    }

    private static String location(HistoryTables tables) {
        return tables.journal().location() + "/writer-" + tables.epoch() + ".json";
    }

    private static long startOf(ProcessHandle process) {
        return process.info().startInstant().map(Instant::getEpochSecond).orElse(0L);
    }

    private static String host() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException e) {
            return "an unnamed host";
        }
    }
}
