package io.annals.job.stream;

import io.annals.connectors.TableMetric;
import io.annals.connectors.formats.record.WarningReporter;
import io.annals.core.bytes.SortBuffer;
import io.annals.core.replay.Warning;
import io.annals.core.row.Key;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.Edit;
import io.annals.core.timeline.NetEdits;
import io.annals.core.timeline.RowValues;
import io.annals.core.timeline.Rules;
import io.annals.core.timeline.Timeline;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/**
 * Applies changes to their keys' timelines. It gathers them until the next checkpoint, or until its buffer is
 * full, and then takes them key by key, in the order in which RocksDB has the keys. So a key's state is read and
 * written once a round, and next to the key before; and a version that opens and closes within a round is written once.
 */
public class TimelineOperator extends AbstractStreamOperator<Upsert>
        implements OneInputStreamOperator<KeyedChange, Upsert> {
    private final String table;
    private final TableSchema tableSchema;
    private final long[] extracts;
    private final double heapShare;

    private transient Rules rules;
    private transient TimelineState state;
    private transient SortBuffer<KeyedChange> buffer;
    private transient @Nullable Turn turn;
    private transient Counter duplicates;
    private transient Counter late;
    private transient Counter opened;
    private transient Counter closed;
    private transient Counter restated;
    private transient Counter removed;
    private transient WarningReporter warnings;

    /** One key's part of a round. */
    private record Turn(Key key, Timeline timeline, NetEdits edits) {}

    /** The share is that of the heap which the buffers of all subtasks may take, should they share one. */
    public TimelineOperator(String table, TableSchema tableSchema, long[] extracts, double heapShare) {
        this.table = table;
        this.tableSchema = tableSchema;
        this.extracts = extracts;
        this.heapShare = heapShare;
    }

    @Override
    public void open() {
        state = new TimelineState(getRuntimeContext());
        duplicates = TableMetric.DUPLICATES.counter(getMetricGroup(), table);
        late = TableMetric.LATE.counter(getMetricGroup(), table);
        opened = TableMetric.OPENED.counter(getMetricGroup(), table);
        closed = TableMetric.CLOSED.counter(getMetricGroup(), table);
        restated = TableMetric.RESTATED.counter(getMetricGroup(), table);
        removed = TableMetric.REMOVED.counter(getMetricGroup(), table);
        warnings = new WarningReporter(getMetricGroup(), table);
        int subtasks = Math.min(getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks(), 8);
        buffer = new SortBuffer<>(KeyedChange::write, KeyedChange::read, (long)
                (Runtime.getRuntime().maxMemory() * heapShare / subtasks));
        rules = RowValues.rules(tableSchema, begin(state));
    }

    /** Makes the state ready, and returns the times of the extracts that count. */
    protected long[] begin(TimelineState timelines) {
        return extracts;
    }

    /** The key is set when a change is applied, not when it arrives. */
    @Override
    public boolean hasKeyContext1() {
        return false;
    }

    @Override
    public void processElement(StreamRecord<KeyedChange> record) throws IOException {
        buffer.add(inStateOrder(record.getValue().key()), record.getValue());
        if (buffer.isFull()) {
            flush();
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) throws IOException {
        flush();
    }

    @Override
    public void finish() throws IOException {
        flush();
    }

    /** Ends a round. */
    protected void flush() throws IOException {
        if (buffer.size() > 0) {
            buffer.drain(this::take);
            endTurn();
            output.collect(new StreamRecord<>(Upsert.END_OF_ROUND));
        }
    }

    protected void apply(KeyedChange change, Timeline timeline, NetEdits edits) {
        if (timeline.isLate(change.time())) {
            late.inc();
        }
        if (!timeline.apply(change.time(), change.change(), edits)) {
            duplicates.inc();
        }
        if (timeline.logRanBackTooFar()) {
            warnings.accept(Warning.logRanBack(change.time()));
        }
    }

    private void take(KeyedChange change) throws IOException {
        if (turn == null || !turn.key.equals(change.key())) {
            endTurn();
            setCurrentKey(change.key());
            turn = new Turn(change.key(), new Timeline(rules, state.head(), state), new NetEdits());
        }
        apply(change, turn.timeline, turn.edits);
    }

    private void endTurn() {
        if (turn != null) {
            state.setHead(turn.timeline.save());
            for (Edit edit = turn.edits.poll(); edit != null; edit = turn.edits.poll()) {
                switch (edit.operation()) {
                    case INSERT -> opened.inc();
                    case RESTATE, CHANGE_PERIOD -> restated.inc();
                    case DELETE -> removed.inc();
                    case RETIRE -> {}
                }
                closed.inc(edit.closes() ? 1 : 0);
                output.collect(new StreamRecord<>(Upsert.of(turn.key, edit)));
            }
            turn = null;
        }
    }

    /** The key group, the length and the bytes. */
    private byte[] inStateOrder(Key key) {
        int group = KeyGroupRangeAssignment.assignToKeyGroup(
                key, getRuntimeContext().getTaskInfo().getMaxNumberOfParallelSubtasks());
        int length = key.bytes().length;
        return ByteBuffer.allocate(3 + length)
                .putShort((short) group)
                .put((byte) length)
                .put(key.bytes())
                .array();
    }
}
