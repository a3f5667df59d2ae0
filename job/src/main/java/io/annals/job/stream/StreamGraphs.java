package io.annals.job.stream;

import io.annals.connectors.iceberg.catalog.Target;
import io.annals.connectors.iceberg.commit.CommitSink;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.core.journal.JournalEntry;
import io.annals.job.operator.KeySerializer;
import io.annals.job.pipeline.FlinkSettings;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;

/** The part of a streaming job that follows decoding. */
public final class StreamGraphs {
    /** The share of the heap in which changes are gathered. */
    public static final double BUFFER_SHARE = 0.25;

    private StreamGraphs() {}

    /** Journals entries, applies them to their keys' timelines, and commits both at each checkpoint. */
    public static DataStreamSink<WriteResult> keep(
            DataStream<JournalEntry> entries, Uids uids, TimelineOperator timelines, CommitSink commits) {
        Target target = commits.target();
        String table = target.name();
        SingleOutputStreamOperator<KeyedChange> changes = entries.transform(
                        "journal " + table, KeyedChange.TYPE, new JournalOperator(target))
                .uid(uids.journal())
                .setParallelism(entries.getParallelism());
        DataStream<WriteResult> rounds = changes.keyBy(KeyedChange::key, KeySerializer.TYPE)
                .transform("timeline " + table, Upsert.TYPE, timelines)
                .uid(uids.timeline())
                .setMaxParallelism(FlinkSettings.MAX_PARALLELISM)
                .transform("history " + table, JournalOperator.WRITTEN, new HistoryOperator(target))
                .uid(uids.history())
                .setMaxParallelism(FlinkSettings.MAX_PARALLELISM);
        return rounds.union(changes.getSideOutput(JournalOperator.FILES))
                .sinkTo(commits)
                .name("commit " + table)
                .uid(uids.commit())
                .setParallelism(1)
                .setMaxParallelism(FlinkSettings.MAX_PARALLELISM);
    }
}
