package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.avro.SchemaRegistry;
import io.annals.connectors.iceberg.data.KeyGroups;
import io.annals.connectors.kafka.TopicSource;
import io.annals.job.operator.KeySerializer;
import io.annals.job.pipeline.TableSpec;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.BasicTypeInfo;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** Puts a table's operators together. */
public final class StreamGraphs {
    private StreamGraphs() {}

    /** Keeps a table from its topics. The registry is null unless the format needs one. */
    public static void keepTopics(
            StreamExecutionEnvironment environment,
            StreamSpec spec,
            TableSpec table,
            @Nullable SchemaRegistry registry,
            TopicSource.AtEnd atEnd) {
        TopicSource<StreamItem> source = new TopicSource<>(
                spec.name(),
                requireNonNull(spec.topics()),
                atEnd,
                metrics -> new TopicHandler(spec, table, registry, metrics));
        DataStream<StreamItem> entries = environment
                .fromSource(source, WatermarkStrategy.noWatermarks(), "kafka " + spec.name(), StreamItem.TYPE)
                .uid(spec.uids().source());
        keep(entries, spec, new TimelineOperator(spec));
    }

    /** Journals entries, applies them to their keys' timelines, and commits both at each checkpoint. */
    public static DataStream<Void> keep(DataStream<StreamItem> entries, StreamSpec spec, TimelineOperator timelines) {
        Uids uids = spec.uids();
        return entries.keyBy(StreamItem::key, KeySerializer.TYPE)
                .transform("timeline " + spec.name(), TaskReport.TYPE, timelines)
                .uid(uids.timeline())
                .setMaxParallelism(KeyGroups.COUNT)
                .global()
                .transform("commit " + spec.name(), TaskReport.TYPE, new Format1Commits())
                .uid(uids.format1Committer())
                .setParallelism(1)
                .setMaxParallelism(KeyGroups.COUNT)
                .transform("committer " + spec.name(), BasicTypeInfo.VOID_TYPE_INFO, new CommitOperator.Factory(spec))
                .uid(uids.commit())
                .setParallelism(1)
                .setMaxParallelism(KeyGroups.COUNT);
    }
}
