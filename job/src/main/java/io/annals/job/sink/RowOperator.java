package io.annals.job.sink;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.record.QueryRowDecoder;
import io.annals.connectors.formats.record.WarningReporter;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.commit.OwnStart;
import io.annals.core.journal.Erasures;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.job.batch.ControlEntries;
import io.annals.job.pipeline.TableSpec;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.connector.RuntimeConverter;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.Row;

/**
 * Turns a query's rows into entries. Their origin is the checkpoint that the job was restored from, and then a count
 * that the subtasks take turns in, so rows rank as they came across any restore.
 */
final class RowOperator extends AbstractStreamOperator<JournalEntry>
        implements OneInputStreamOperator<RowData, JournalEntry> {
    private final OwnStart start;
    private final TableSpec table;
    private final DynamicTableSink.DataStructureConverter converter;

    private transient QueryRowDecoder rows;
    private transient Erasures erasures;
    private transient long epoch;
    private transient int restoredFrom;
    private transient long position;

    RowOperator(OwnStart start, TableSpec table, DynamicTableSink.DataStructureConverter converter) {
        this.start = start;
        this.table = table;
        this.converter = converter;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        restoredFrom = Math.toIntExact(context.getRestoredCheckpointId().orElse(0));
        position = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
        try (HistoryTables tables = start.enter(StartMark.renew(context))) {
            epoch = tables.epoch();
            erasures = ControlEntries.read(tables.scanJournal(), tables.tableSchema())
                    .erasures();
        }
    }

    @Override
    public void open() {
        converter.open(RuntimeConverter.Context.create(getUserCodeClassloader()));
        rows = new QueryRowDecoder(
                table.options(), start.planned().tableSchema(), new WarningReporter(getMetricGroup(), table.name()));
    }

    @Override
    public void processElement(StreamRecord<RowData> record) {
        Origin origin = new Origin(epoch, 0, Origin.QUERY, restoredFrom, position, System.currentTimeMillis() * 1000);
        position += getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
        JournalEntry entry =
                erasures.censor(rows.decode((Row) requireNonNull(converter.toExternal(record.getValue())), origin));
        table.onBadRecord().check(entry);
        output.collect(new StreamRecord<>(entry));
    }
}
