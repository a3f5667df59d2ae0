package io.annals.connectors;

import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;

/** The metrics of a table. Their labels are what dashboards and alerts are written against. */
public enum TableMetric {
    CHANGES("changes"),
    DUPLICATES("duplicatesDropped"),
    LATE("lateChanges"),
    AFTER_COMPLETE("changesAfterComplete"),
    REJECTS("rejects"),
    DRIFT("driftedFields"),
    ERASED("erasedRecords"),
    EXPIRED("expiredRecords"),
    MISSES("misses"),
    STATE_BYTES("stateBytes"),
    /** In milliseconds since 1970, or 0 if the table has none. */
    CUT_OFF("cutOff"),
    OPENED("versionsOpened"),
    CLOSED("versionsClosed"),
    RESTATED("versionsRestated"),
    REMOVED("versionsRemoved"),
    COMMITS("commits"),
    COMMIT_MILLIS("commitMillis"),
    SECONDS_SINCE_COMMIT("secondsSinceCommit"),
    /** In milliseconds since 1970, or 0 while it is unknown. */
    COMPLETE_THROUGH("completeThrough"),
    KAFKA_SILENT_SECONDS("kafkaSilentSeconds"),
    MAINTENANCE_FAILURES("maintenanceFailures"),
    PAUSED("paused"),
    PARKED("parked"),
    /** Text: the latest steps of the job's claim on the table, one a line. */
    STATUS("status"),
    /** Text: warnings about the input, one a line. */
    WARNINGS("warnings");

    private final String label;

    TableMetric(String label) {
        this.label = label;
    }

    public String label() {
        return label;
    }

    public static MetricGroup group(MetricGroup parent, String table) {
        return parent.addGroup("annals").addGroup("table", table);
    }

    public Counter counter(MetricGroup parent, String table) {
        return group(parent, table).counter(label);
    }
}
