package io.annals.connectors.kafka;

import io.annals.connectors.rows.Entry;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.InputStatus;

/** A reader that idles, where the one inside it would finish. */
@SuppressWarnings("try") // Flink's interface lets close() throw anything.
final class StayingReader implements SourceReader<Entry, KafkaPartitionSplit> {
    private final SourceReader<Entry, KafkaPartitionSplit> reader;
    private volatile boolean caughtUp;

    StayingReader(SourceReader<Entry, KafkaPartitionSplit> reader) {
        this.reader = reader;
    }

    boolean isCaughtUp() {
        return caughtUp;
    }

    @Override
    public InputStatus pollNext(ReaderOutput<Entry> output) throws Exception {
        InputStatus status = caughtUp ? InputStatus.END_OF_INPUT : reader.pollNext(output);
        if (status != InputStatus.END_OF_INPUT) {
            return status;
        }
        caughtUp = true;
        return InputStatus.NOTHING_AVAILABLE;
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
        return caughtUp ? new CompletableFuture<>() : reader.isAvailable();
    }

    @Override
    public void start() {
        reader.start();
    }

    @Override
    public List<KafkaPartitionSplit> snapshotState(long checkpoint) {
        return reader.snapshotState(checkpoint);
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
        reader.notifyCheckpointComplete(checkpoint);
    }

    @Override
    public void addSplits(List<KafkaPartitionSplit> splits) {
        reader.addSplits(splits);
    }

    @Override
    public void notifyNoMoreSplits() {
        reader.notifyNoMoreSplits();
    }

    @Override
    public void close() throws Exception {
        reader.close();
    }
}
