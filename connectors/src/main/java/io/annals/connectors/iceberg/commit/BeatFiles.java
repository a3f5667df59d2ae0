package io.annals.connectors.iceberg.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.connectors.UnreachableException;
import io.annals.core.AnnalsException;
import io.annals.core.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.InputFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The small files in a journal's folder by which writers know of each other. Their names are fixed, since some stores cannot list. */
record BeatFiles(Table journal) {
    private static final Logger LOG = LoggerFactory.getLogger(BeatFiles.class);
    private static final int READ_ATTEMPTS = 4;

    /** The heartbeat of an epoch's writer. */
    String writer(long epoch) {
        return journal.location() + "/writer-" + epoch + ".json";
    }

    /** The heartbeat of a command that waits for the table. */
    String request() {
        return journal.location() + "/request.json";
    }

    /** A copy of the last heartbeat that someone has watched in vain, which spares the next command the wait. */
    String silent(Beat of) {
        return journal.location() + (of.role() == Beat.Role.COMMAND ? "/silent-command.json" : "/silent-job.json");
    }

    /** A failure to read is never taken for the lack of a writer. Not every store replaces a file in one step, so it tries again. */
    Optional<Beat> read(String location) {
        for (int attempt = 1; ; attempt++) {
            try {
                InputFile file = journal.io().newInputFile(location);
                if (!file.exists()) {
                    return Optional.empty();
                }
                try (InputStream in = journal.io().newInputFile(location).newStream()) {
                    return Optional.of(Json.read(new String(in.readAllBytes(), UTF_8), Beat.class));
                }
            } catch (IOException | RuntimeException e) {
                if (attempt == READ_ATTEMPTS) {
                    throw new UnreachableException(
                            location + " cannot be read, so it is unknown whether the table has a writer: "
                                    + AnnalsException.reason(e).replaceAll("(?s)\\R.*", "")
                                    + ". Try again, or take the table over if it has none.");
                }
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50L << attempt));
            }
        }
    }

    void write(String location, Beat beat) {
        try (OutputStream out = journal.io().newOutputFile(location).createOrOverwrite()) {
            out.write(Json.write(beat).getBytes(UTF_8));
        } catch (IOException | RuntimeException e) {
            LOG.warn("Cannot write {}", location, e);
        }
    }

    /** Only to be tidy, since some stores cannot delete. */
    void delete(String location) {
        try {
            journal.io().deleteFile(location);
        } catch (RuntimeException e) {
            LOG.debug("Cannot delete {}", location, e);
        }
    }
}
