package io.annals.connectors.iceberg.commit;

import io.annals.connectors.RetryableException;
import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.iceberg.util.PropertyUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Who is at work on a table. Each is known by the file of its epoch or, until that has been written, by the beat that
 * came with its claim.
 */
public record Writers(HistoryTables tables) {
    private static final Logger LOG = LoggerFactory.getLogger(Writers.class);
    private static final long POLL_MILLIS = 250;

    /** A writer writes its file directly after its claim. */
    private static final Duration FIRST_BEAT = Duration.ofSeconds(3);

    /** The writer of the current epoch, if it shows signs of life. */
    public Optional<Beat> current() {
        return alive(
                tables.epoch(), property(StoredProperties.WRITER).filter(first -> first.epoch() == tables.epoch()));
    }

    /** A job that shows signs of life, even if it has handed the table over for now. A writer of format 1 may be one. */
    public Optional<Beat> job() {
        return current()
                .filter(beat -> beat.role() != Beat.Role.COMMAND)
                .or(() -> property(StoredProperties.JOB)
                        .filter(first -> first.role() != Beat.Role.COMMAND)
                        .flatMap(first -> alive(first.epoch(), Optional.of(first))));
    }

    /** Whether a writer is dropping the tables. If it has died at that, they stay. */
    public boolean isDropping() {
        return isDropping(tables.journal().properties());
    }

    static boolean isDropping(Map<String, String> properties) {
        long since = PropertyUtil.propertyAsLong(properties, StoredProperties.DROPPING, 0);
        return System.currentTimeMillis() - since < Beat.SILENCE.toMillis();
    }

    /** The text says how to take over. */
    public UserException refusal(Beat writer, String takeOver) {
        long age = (System.currentTimeMillis() - writer.at()) / 1000;
        String seen = Math.abs(age) < Beat.SILENCE.toSeconds()
                ? "last seen " + Math.max(0, age) + " s ago"
                : "whose clock differs from this machine's";
        return new RetryableException(tables.name() + " has a writer: " + writer.describe() + ", " + seen
                + ". Stop it first, or " + takeOver + " to replace it.");
    }

    Optional<Beat> property(String name) {
        return Beat.in(tables.journal().properties(), name);
    }

    /** It waits while a heartbeat has to be watched, which is once after a writer has died where this process cannot see it. */
    private Optional<Beat> alive(long epoch, Optional<Beat> first) {
        BeatFiles files = new BeatFiles(tables.journal());
        String location = files.writer(epoch);
        for (boolean watching = false; ; watching = true) {
            long readFrom = LifeSigns.SHARED.now();
            // Two jobs share a file if one has gone on from the other's state.
            Optional<Beat> written = files.read(location);
            Beat beat = written.filter(found -> first.isEmpty()
                            || found.isOf(first.get().id())
                            || found.at() > first.get().at())
                    .or(() -> first)
                    .orElse(null);
            if (beat == null) {
                return Optional.empty();
            }
            LifeSigns.Verdict verdict = LifeSigns.SHARED.judge(
                    location, beat, readFrom, written.isPresent() ? LifeSigns.WATCH : FIRST_BEAT);
            if (verdict == LifeSigns.Verdict.ALIVE) {
                return Optional.of(beat);
            } else if (verdict == LifeSigns.Verdict.ENDED || (!watching && wasFoundSilent(files, beat))) {
                return Optional.empty();
            } else if (verdict == LifeSigns.Verdict.SILENT) {
                files.write(files.silent(beat), beat);
                return Optional.empty();
            } else if (Thread.currentThread().isInterrupted()) {
                throw new CancellationException();
            } else if (!watching) {
                LOG.info("{}: watching the heartbeat of {}, whose clock may differ", tables.name(), beat.describe());
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(POLL_MILLIS));
        }
    }

    private static boolean wasFoundSilent(BeatFiles files, Beat beat) {
        return files.read(files.silent(beat)).equals(Optional.of(beat));
    }
}
