package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.Target;
import io.annals.core.UserException;
import io.annals.core.bytes.Wire;
import java.io.DataInput;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.function.BiFunctionWithException;
import org.jspecify.annotations.Nullable;

/**
 * The end of a table's stream, at parallelism 1. It takes the files that the writers of journal and history
 * have closed, makes one {@link Committable} of each checkpoint's, and commits it once the checkpoint is complete.
 *
 * @param tableCount how many such sinks share a heap
 * @param start null if a command has prepared the job
 */
public record CommitSink(
        Target target, int tableCount, @Nullable OwnStart start)
        implements Sink<WriteResult>, SupportsWriterState<WriteResult, CommitPosition>, SupportsCommitter<Committable> {
    /** Flink's name for a sink writer's state. */
    public static final String STATE_NAME = "writer_raw_states";

    public static final SimpleVersionedSerializer<CommitPosition> LINEAGE =
            new Versioned<>(1, CommitPosition::write, (format, in) -> CommitPosition.read(in));

    @Override
    public SinkWriter<WriteResult> createWriter(WriterInitContext context) {
        return restoreWriter(context, List.of());
    }

    @Override
    public StatefulSinkWriter<WriteResult, CommitPosition> restoreWriter(
            WriterInitContext context, Collection<CommitPosition> state) {
        if (context.getTaskInfo().getNumberOfParallelSubtasks() != 1) {
            throw new UserException("The task 'commit " + target.name()
                    + "' must have parallelism 1. Exclude it from automatic" + " scaling.");
        }
        CommitPosition restored = state.stream().findAny().orElse(null);
        HistoryTables tables = start == null ? target.open() : start.enter(OwnStart.State.of(state));
        UserException validate = restored == null ? null : restored.validate(tables);
        if (validate == null && start == null) {
            validate = tables.epoch() != target.epoch()
                    ? GuardedCommit.takenOver(target.name())
                    : restored == null && !tables.isEmpty() ? CommitPosition.missing(target.name()) : null;
        }
        if (validate != null) {
            tables.close();
            throw validate;
        }
        return CommitPlanner.start(
                tables, restored == null ? CommitPosition.of(tables) : restored, context.getProcessingTimeService());
    }

    @Override
    public SimpleVersionedSerializer<CommitPosition> getWriterStateSerializer() {
        return LINEAGE;
    }

    @Override
    public Committer<Committable> createCommitter(CommitterInitContext context) {
        return new TableCommitter(target, 0.25 / tableCount, context.metricGroup());
    }

    @Override
    public SimpleVersionedSerializer<Committable> getCommittableSerializer() {
        return new Versioned<>(2, Committable::write, Committable::read);
    }

    private record Versioned<T>(
            int latest, Wire.Writing<T> writing, BiFunctionWithException<Integer, DataInput, T, IOException> parsing)
            implements SimpleVersionedSerializer<T> {
        @Override
        public int getVersion() {
            return latest;
        }

        @Override
        public byte[] serialize(T value) throws IOException {
            DataOutputSerializer out = new DataOutputSerializer(1024);
            writing.write(value, out);
            return out.getCopyOfBuffer();
        }

        @Override
        public T deserialize(int version, byte[] bytes) throws IOException {
            if (version > latest) {
                throw new UserException("This state has format " + version + ", which needs a newer Annals.");
            }
            return parsing.apply(version, new DataInputDeserializer(bytes));
        }
    }
}
