package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.commit.CommitPosition;
import io.annals.connectors.iceberg.commit.CommitSink;
import io.annals.job.operator.KeySerializer;
import io.annals.job.pipeline.FlinkSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.state.DefaultOperatorStateBackend;
import org.apache.flink.runtime.state.DefaultOperatorStateBackendBuilder;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.state.api.OperatorIdentifier;
import org.apache.flink.state.api.OperatorTransformation;
import org.apache.flink.state.api.SavepointWriter;
import org.apache.flink.state.api.functions.StateBootstrapFunction;
import org.apache.flink.state.api.runtime.SavepointLoader;
import org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackend;
import org.apache.flink.state.rocksdb.RocksDBOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** Writes a savepoint from replayed state, and reads what a savepoint or checkpoint knows of its tables. */
public final class Savepoints {
    private Savepoints() {}

    public static SavepointWriter writer(StreamExecutionEnvironment environment) {
        // The job's sorting has the managed memory.
        Configuration unmanaged = new Configuration().set(RocksDBOptions.USE_MANAGED_MEMORY, false);
        return SavepointWriter.newSavepoint(
                environment,
                new EmbeddedRocksDBStateBackend().configure(unmanaged, Savepoints.class.getClassLoader()),
                FlinkSettings.MAX_PARALLELISM);
    }

    public static void add(SavepointWriter writer, String table, DataStream<StatePiece> state, CommitPosition lineage) {
        byte[] bytes;
        try {
            bytes = SimpleVersionedSerialization.writeVersionAndSerialize(CommitSink.LINEAGE, lineage);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        DataStream<byte[]> one = state.getExecutionEnvironment().fromData(List.of(bytes));
        writer.withOperator(
                        OperatorIdentifier.forUid(Uids.of(table).timeline()),
                        OperatorTransformation.bootstrapWith(state)
                                .keyBy(StatePiece::key, KeySerializer.TYPE)
                                .transform(new StatePiece.Bootstrap()))
                .withOperator(
                        OperatorIdentifier.forUid(Uids.of(table).commit()),
                        OperatorTransformation.bootstrapWith(one).transform(new WriterState()));
    }

    /** A table's lineage in a savepoint, or null if the savepoint has no state for the table. */
    public static @Nullable CommitPosition lineage(String savepoint, String table) throws IOException {
        for (OperatorState operator :
                SavepointLoader.loadSavepointMetadata(savepoint).getOperatorStates()) {
            if (operator.getOperatorID()
                    .equals(OperatorIdentifier.forUid(Uids.of(table).commit()).getOperatorId())) {
                for (OperatorSubtaskState subtask : operator.getStates()) {
                    CommitPosition found = read(subtask);
                    if (found != null) {
                        return found;
                    }
                }
            }
        }
        return null;
    }

    /** Through Flink's own backend, which knows whether the state is compressed. */
    private static @Nullable CommitPosition read(OperatorSubtaskState subtask) throws IOException {
        try (CloseableRegistry streams = new CloseableRegistry();
                DefaultOperatorStateBackend backend = new DefaultOperatorStateBackendBuilder(
                                Savepoints.class.getClassLoader(),
                                new ExecutionConfig(),
                                false,
                                subtask.getManagedOperatorState(),
                                streams)
                        .build()) {
            Iterator<byte[]> stored = backend.getListState(writerState()).get().iterator();
            return stored.hasNext()
                    ? SimpleVersionedSerialization.readVersionAndDeSerialize(CommitSink.LINEAGE, stored.next())
                    : null;
        } catch (IOException | RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IOException(e);
        }
    }

    private static ListStateDescriptor<byte[]> writerState() {
        return new ListStateDescriptor<>(CommitSink.STATE_NAME, BytePrimitiveArraySerializer.INSTANCE);
    }

    /** Stores bytes as Flink stores a sink writer's state. */
    private static final class WriterState extends StateBootstrapFunction<byte[]> {
        private transient @Nullable ListState<byte[]> state;

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            state = context.getOperatorStateStore().getListState(writerState());
        }

        @Override
        public void processElement(byte[] bytes, Context context) throws Exception {
            requireNonNull(state).add(bytes);
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) {}
    }
}
