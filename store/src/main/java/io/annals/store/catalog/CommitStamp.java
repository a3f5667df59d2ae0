package io.annals.store.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.util.PropertyUtil;

/**
 * Names a commit. A table keeps its last commit's stamp in its properties, where snapshot expiry cannot
 * reach it, and each commit states the stamp that it must follow.
 *
 * @param epoch rises with every claim
 * @param run random for each start and each restore, so that two restores of one savepoint differ
 * @param number counts the commits within the epoch
 */
public record CommitStamp(
        @JsonProperty("epoch") long epoch,
        @JsonProperty("run") String run,
        @JsonProperty("number") long number) implements Serializable {
    private static final String EPOCH = "annals.epoch";
    private static final String RUN = "annals.run";
    private static final String NUMBER = "annals.commit";

    public static CommitStamp first(long epoch) {
        return new CommitStamp(epoch, UUID.randomUUID().toString(), 0);
    }

    public static CommitStamp of(Map<String, String> properties) {
        return new CommitStamp(
                PropertyUtil.propertyAsLong(properties, EPOCH, 0),
                properties.getOrDefault(RUN, ""),
                PropertyUtil.propertyAsLong(properties, NUMBER, 0));
    }

    public Map<String, String> properties() {
        return Map.of(EPOCH, Long.toString(epoch), RUN, run, NUMBER, Long.toString(number));
    }

    public CommitStamp next(String byRun) {
        return new CommitStamp(epoch, byRun, number + 1);
    }

    /** Whether a table with this stamp has had the other commit. One run's commits form one chain. */
    public boolean includes(CommitStamp other) {
        return epoch == other.epoch && run.equals(other.run) && number >= other.number;
    }

    /** Whether a table with this stamp is at the other commit, or may get there by commits that are pending. */
    public boolean leadsTo(CommitStamp other) {
        return equals(other) || (epoch == other.epoch && number < other.number);
    }
}
