package io.annals.store.heartbeat;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.annals.core.Json;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UnreachableException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.Tasks;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The small files in a journal's folder by which writers know of each other. Their names are fixed, since some stores cannot list. */
public record HeartbeatFiles(FileIO io, String folder) {
    private static final Logger LOG = LoggerFactory.getLogger(HeartbeatFiles.class);

    /** The heartbeat of an epoch's writer. */
    String writer(long epoch) {
        return folder + "/writer-" + epoch + ".json";
    }

    /** The heartbeat of a command that waits for the table. */
    String request() {
        return folder + "/request.json";
    }

    /** A copy of the last heartbeat that was watched and did not change, so that the next command need not watch it again. */
    String silent(HeartbeatRecord of) {
        return folder + (of.role() == HeartbeatRecord.Role.COMMAND ? "/silent-command.json" : "/silent-job.json");
    }

    /** A failure to read never counts as the lack of a writer. Not every store replaces a file in one step, so a read is retried. */
    Optional<HeartbeatRecord> read(String location) {
        List<HeartbeatRecord> found = new ArrayList<>();
        try {
            Tasks.foreach(location)
                    .retry(3)
                    .exponentialBackoff(100, 400, Long.MAX_VALUE, 2)
                    .run(
                            file -> {
                                if (io.newInputFile(file).exists()) {
                                    try (InputStream in = io.newInputFile(file).newStream()) {
                                        found.add(
                                                Json.read(new String(in.readAllBytes(), UTF_8), HeartbeatRecord.class));
                                    }
                                }
                            },
                            IOException.class);
        } catch (IOException | RuntimeException e) {
            throw new UnreachableException(
                    location + " cannot be read, so it is unknown whether the table has a writer: "
                            + AnnalsException.reason(e).replaceAll("(?s)\\R.*", "")
                            + ". Try again, or take the table over if it has none.");
        }
        return found.stream().findFirst();
    }

    void write(String location, HeartbeatRecord heartbeat) {
        try (OutputStream out = io.newOutputFile(location).createOrOverwrite()) {
            out.write(Json.write(heartbeat).getBytes(UTF_8));
        } catch (IOException | RuntimeException e) {
            LOG.warn("Cannot write {}", location, e);
        }
    }

    /** Deletes the heartbeat of an epoch that has ended. That is only for tidiness, and some stores cannot delete. */
    public void delete(long epoch) {
        try {
            io.deleteFile(writer(epoch));
        } catch (RuntimeException e) {
            LOG.debug("Cannot delete {}", writer(epoch), e);
        }
    }
}
