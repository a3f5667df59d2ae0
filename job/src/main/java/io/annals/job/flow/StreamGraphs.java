package io.annals.job.flow;

import io.annals.connectors.iceberg.CommitSink;
import io.annals.connectors.iceberg.Target;
import io.annals.connectors.iceberg.Written;
import io.annals.connectors.rows.Entry;
import io.annals.job.operator.HistoryOperator;
import io.annals.job.operator.JournalOperator;
import io.annals.job.operator.KeySerializer;
import io.annals.job.operator.KeyedChange;
import io.annals.job.operator.TimelineOperator;
import io.annals.job.operator.Upsert;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.replay.Ledger;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;

/** The part of a streaming job that follows decoding. */
final class StreamGraphs {
    private static final double BUFFER_SHARE = 0.25;

    private StreamGraphs() {}

    /** Journals entries, applies them to their keys' timelines, and commits both at each checkpoint. */
    static void keep(DataStream<Entry> entries, Target target, Ledger ledger, int tableCount) {
        String table = target.name();
        SingleOutputStreamOperator<KeyedChange> changes = entries.transform(
                        "journal " + table, KeyedChange.TYPE, new JournalOperator(target))
                .uid(Uids.journal(table))
                .setParallelism(entries.getParallelism());
        DataStream<Written> rounds = changes.keyBy(KeyedChange::key, KeySerializer.TYPE)
                .transform(
                        "timeline " + table,
                        Upsert.TYPE,
                        new TimelineOperator(table, target.layout(), ledger.extractTimes(), BUFFER_SHARE / tableCount))
                .uid(Uids.timeline(table))
                .setMaxParallelism(FlinkSettings.MAX_PARALLELISM)
                .transform("history " + table, JournalOperator.WRITTEN, new HistoryOperator(target))
                .uid(Uids.history(table))
                .setMaxParallelism(FlinkSettings.MAX_PARALLELISM);
        DataStream<Written> files = rounds.union(changes.getSideOutput(JournalOperator.FILES));
        files.sinkTo(new CommitSink(target, tableCount))
                .name("commit " + table)
                .uid(Uids.commit(table))
                .setParallelism(1)
                .setMaxParallelism(FlinkSettings.MAX_PARALLELISM);
    }
}
