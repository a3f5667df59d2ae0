package io.annals.job.status;

import io.annals.core.Words;
import io.annals.store.catalog.TableSummary;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.StateFigures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How one table is doing. Times are in microseconds.
 *
 * @param stored null if the table does not exist, or cannot be opened
 * @param lag null if it has no topic, or if a problem keeps it from being known
 * @param problem what keeps it from being read
 */
public record TableStatus(
        String table,
        State state,
        boolean hasTopics,
        @Nullable Stored stored,
        @Nullable Lag lag,
        List<String> drift,
        @Nullable String problem) {
    /** What the table's writers are doing. */
    public enum State {
        /** A job is keeping it. */
        RUNNING,
        /** A command has it, or is about to. Its job, if any, waits. */
        PAUSED,
        /** Its job has stopped reading it, or would, and goes on with the other tables. */
        PARKED,
        /** Nothing is writing it. */
        STOPPED,
        /** It does not exist yet. */
        ABSENT;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /**
     * What the tables themselves say.
     *
     * @param cutOff {@link Micros#NONE} if there is none
     * @param unconfirmedRetention why the pipeline file's retention does not count yet, if it does not
     * @param state as the latest job last measured it
     */
    public record Stored(
            @Nullable HeartbeatRecord writer,
            long lastCommit,
            long openRejects,
            TableSummary.Size history,
            TableSummary.Size journal,
            Completeness completeness,
            long cutOff,
            @Nullable String unconfirmedRetention,
            @Nullable StateFigures state) {}

    /** What a person should know beside the figures. */
    public List<String> messages() {
        List<String> messages = new ArrayList<>(drift);
        if (stored != null) {
            messages.addAll(stored.completeness.messages(table));
            Optional.ofNullable(stored.unconfirmedRetention).ifPresent(messages::add);
        }
        if (problem != null) {
            messages.add((state == State.PARKED ? table + " is parked: " : "") + problem);
        }
        return messages;
    }

    /** Why the table fails a limit on its lag, if it does. */
    public Optional<String> beyond(Duration maxLag) {
        if (!hasTopics) {
            return Optional.empty();
        } else if (lag == null) {
            return Optional.of("The lag of " + table + " is unknown.");
        }
        return Optional.of(table + " is " + Words.count(lag.behind().toSeconds(), "second") + " behind, with "
                        + Words.count(lag.records(), "record") + " to read.")
                .filter(any -> lag.behind().compareTo(maxLag) > 0);
    }
}
