package io.annals.job.stream.protocol;

import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;

/** The names under which a table group's state is stored. They are part of every savepoint. */
public record Uids(String prefix) {
    public static Uids of(String table) {
        return new Uids("annals/" + table + "/");
    }

    /** A sink's state has other parts than that of {@code run}, so neither may be taken for the other. */
    public static Uids ofSink(String table) {
        return new Uids("annals/" + table + "/sink/");
    }

    public String source() {
        return prefix + "source";
    }

    public String timeline() {
        return prefix + "timeline";
    }

    /** Where Flink's Sink V2 kept the pending commits of format 1. */
    public String format1Committer() {
        return "Sink Committer: " + commit();
    }

    public static OperatorID operatorId(String uid) {
        return new OperatorID(StreamGraphHasherV2.generateUserSpecifiedHash(uid));
    }

    public String commit() {
        return prefix + "commit";
    }
}
