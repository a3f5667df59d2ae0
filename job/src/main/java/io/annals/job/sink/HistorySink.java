package io.annals.job.sink;

import io.annals.connectors.UsageException;
import io.annals.connectors.WireType;
import io.annals.connectors.iceberg.catalog.CatalogSettings;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.TableDefinition;
import io.annals.connectors.iceberg.commit.CommitSink;
import io.annals.connectors.iceberg.commit.OwnStart;
import io.annals.core.UserException;
import io.annals.core.journal.JournalEntry;
import io.annals.job.pipeline.FlinkSettings;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.stream.StreamGraphs;
import io.annals.job.stream.Uids;
import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.streaming.api.transformations.WithBoundedness;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.runtime.operators.sink.SinkUpsertMaterializer;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.RowKind;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends a query's rows the way that {@code run} sends a topic's records. */
record HistorySink(Settings settings, DataType rowType, List<String> primaryKey) implements DynamicTableSink {
    private static final Logger LOG = LoggerFactory.getLogger(HistorySink.class);

    /** What the options come to. */
    record Settings(CatalogSettings catalog, TableSpec table, boolean takeOver, boolean sameInstantDeletes) {}

    /** Only where Flink knows the key can it tell when an update's row from before may be left out. */
    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        return requested.containsOnly(RowKind.INSERT) || primaryKey.isEmpty() ? requested : ChangelogMode.upsert(true);
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        DataStructureConverter converter = context.createDataStructureConverter(rowType);
        return (DataStreamSinkProvider) (provider, rows) -> keep(rows, converter);
    }

    @Override
    public DynamicTableSink copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return "annals " + settings.table.name();
    }

    private DataStreamSink<?> keep(DataStream<RowData> rows, DataStructureConverter converter) {
        check(rows);
        TableSpec table = settings.table;
        OwnStart start = plan();
        Uids uids = Uids.ofSink(table.name());
        SingleOutputStreamOperator<JournalEntry> entries = rows.transform(
                        "decode " + table.name(), WireType.ENTRY, new RowOperator(start, table, converter))
                .uid(uids.source())
                .setParallelism(rows.getParallelism());
        StaleDeletes staleDeletes = settings.sameInstantDeletes
                ? null
                : new StaleDeletes(table.name(), start.planned().tableSchema());
        return StreamGraphs.keep(
                entries, uids, new OwnTimelineOperator(start, staleDeletes), new CommitSink(start.planned(), 1, start));
    }

    private void check(DataStream<RowData> rows) {
        Configuration job = Configuration.fromMap(
                rows.getExecutionEnvironment().getConfiguration().toMap());
        boolean bounded = rows.getTransformation().getTransitivePredecessors().stream()
                .allMatch(step ->
                        !(step instanceof WithBoundedness source) || source.getBoundedness() == Boundedness.BOUNDED);
        FlinkSettings.checkForSink(job, bounded ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED);
        if (rows.getTransformation().getTransitivePredecessors().stream().anyMatch(HistorySink::isMaterializer)) {
            throw new UsageException(
                    "Flink has planned a materializer before the sink, which would swallow deletes that have a time of"
                            + " their own. Set table.exec.sink.upsert-materialize = NONE, or give 'key' in place of the primary key.");
        }
        if (settings.catalog.isEmbedded()
                && job.getOptional(DeploymentOptions.TARGET)
                        .orElse("")
                        .matches("remote|embedded|kubernetes.*|yarn.*")) {
            throw CatalogSettings.notForClusters();
        }
    }

    private static boolean isMaterializer(Transformation<?> step) {
        return step instanceof OneInputTransformation<?, ?> one
                && one.getOperatorFactory() instanceof SimpleOperatorFactory<?> factory
                && factory.getOperator() instanceof SinkUpsertMaterializer;
    }

    private OwnStart plan() {
        TableDefinition definition = settings.table.definition();
        HistoryTables found = HistoryTables.find(settings.catalog, definition);
        try (HistoryTables tables = found == null ? HistoryTables.create(settings.catalog, definition) : found) {
            if (tables.isRetracked()) {
                throw new UserException(
                        "What " + tables.name() + " tracks has changed. Run 'annals rebuild' with a pipeline"
                                + " file that has the new settings, and start the job without a savepoint.");
            }
            tables.notices().forEach(LOG::warn);
            tables.applyEdits();
            return OwnStart.plan(tables, settings.takeOver);
        }
    }
}
