package io.annals.store.commit;

import io.annals.core.Json;
import io.annals.store.catalog.CommitStamp;
import io.annals.store.catalog.StoredProperties;
import io.annals.store.heartbeat.HeartbeatRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The last commit of each of the latest runs of jobs, oldest first. A state asks them which of its pending commits
 * have been made, and whether a job has committed since. Snapshots could not tell, since they expire.
 */
public record JobCommits(List<CommitStamp> stamps) {
    private static final int MAX_RUNS = 32;

    /** The commits that a journal's properties list, and the journal's current stamp unless that is a command's. */
    public static JobCommits of(Map<String, String> properties) {
        JobCommits earlier = new JobCommits(
                List.of(Json.read(properties.getOrDefault(StoredProperties.JOB_COMMITS, "[]"), CommitStamp[].class)));
        CommitStamp current = CommitStamp.of(properties);
        boolean command = HeartbeatRecord.in(properties, StoredProperties.WRITER)
                .filter(writer -> writer.role() == HeartbeatRecord.Role.COMMAND && writer.epoch() == current.epoch())
                .isPresent();
        return command || current.number() == 0 ? earlier : earlier.and(current);
    }

    /** False also for a commit that was made too many runs ago to be known. */
    public boolean includes(CommitStamp commit) {
        return stamps.stream().anyMatch(last -> last.includes(commit));
    }

    /** Whether a job has made a commit that a state, whose last is the given one, does not know. */
    public boolean anyAfter(CommitStamp known) {
        return stamps.stream()
                .anyMatch(last -> last.epoch() > known.epoch()
                        || (last.epoch() == known.epoch() && last.number() > known.number()));
    }

    public JobCommits and(CommitStamp commit) {
        List<CommitStamp> all = new ArrayList<>(stamps);
        all.removeIf(commit::includes);
        all.add(commit);
        return new JobCommits(all.subList(Math.max(0, all.size() - MAX_RUNS), all.size()));
    }

    /** The journal's property that stores these commits. */
    public Map<String, String> property() {
        return Map.of(StoredProperties.JOB_COMMITS, Json.write(stamps));
    }
}
