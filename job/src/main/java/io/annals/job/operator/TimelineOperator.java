package io.annals.job.operator;

import io.annals.connectors.Measure;
import io.annals.connectors.rows.Key;
import io.annals.connectors.rows.Layout;
import io.annals.job.timeline.Edit;
import io.annals.job.timeline.NetEdits;
import io.annals.job.timeline.Rules;
import io.annals.job.timeline.Timeline;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.metrics.Counter;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Applies changes to their keys' timelines. It gathers them until the next checkpoint, or until its buffer is
 * full, and then takes them key by key. So a key's state is read and written once a round, a version that opens
 * and closes within a round is written once, and rows leave in the order of their keys.
 */
public final class TimelineOperator extends AbstractStreamOperator<Upsert>
        implements OneInputStreamOperator<KeyedChange, Upsert> {
    private final String table;
    private final Layout layout;
    private final long[] extracts;
    private final double heapShare;
    private transient Rules rules;
    private transient TimelineState state;
    private transient List<KeyedChange> buffer;
    private transient Counter duplicates;
    private transient Counter late;
    private transient Counter opened;
    private transient Counter closed;
    private transient long bufferedBytes;
    private transient long mostBytes;

    /** The share is that of the heap which the buffers of all subtasks may take, should they share one. */
    public TimelineOperator(String table, Layout layout, long[] extracts, double heapShare) {
        this.table = table;
        this.layout = layout;
        this.extracts = extracts;
        this.heapShare = heapShare;
    }

    @Override
    public void open() {
        rules = RowValues.rules(layout, extracts);
        state = new TimelineState(getRuntimeContext());
        buffer = new ArrayList<>();
        duplicates = Measure.DUPLICATES.counter(getMetricGroup(), table);
        late = Measure.LATE.counter(getMetricGroup(), table);
        opened = Measure.OPENED.counter(getMetricGroup(), table);
        closed = Measure.CLOSED.counter(getMetricGroup(), table);
        int subtasks = Math.min(getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks(), 8);
        mostBytes = (long) (Runtime.getRuntime().maxMemory() * heapShare / subtasks);
    }

    /** The key is set when a change is applied, not when it arrives. */
    @Override
    public boolean hasKeyContext1() {
        return false;
    }

    @Override
    public void processElement(StreamRecord<KeyedChange> record) throws IOException {
        buffer.add(record.getValue());
        bufferedBytes += record.getValue().bytes();
        if (bufferedBytes > mostBytes) {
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

    private void flush() throws IOException {
        buffer.sort(Comparator.comparing(KeyedChange::key));
        for (int next = 0; next < buffer.size(); ) {
            Key key = buffer.get(next).key();
            setCurrentKey(key);
            Timeline timeline = new Timeline(rules, state.head(), state);
            NetEdits edits = new NetEdits();
            for (; next < buffer.size() && buffer.get(next).key().equals(key); next++) {
                apply(buffer.get(next), timeline, edits);
            }
            state.setHead(timeline.save());
            for (Edit edit = edits.poll(); edit != null; edit = edits.poll()) {
                opened.inc(edit.before() == null ? 1 : 0);
                closed.inc(edit.closes() ? 1 : 0);
                output.collect(new StreamRecord<>(Upsert.of(key, edit)));
            }
        }
        if (!buffer.isEmpty()) {
            output.collect(new StreamRecord<>(Upsert.END_OF_ROUND));
        }
        buffer.clear();
        bufferedBytes = 0;
    }

    private void apply(KeyedChange change, Timeline timeline, NetEdits edits) {
        if (timeline.isLate(change.time())) {
            late.inc();
        }
        if (!timeline.apply(change.time(), change.change(), edits)) {
            duplicates.inc();
        }
    }
}
