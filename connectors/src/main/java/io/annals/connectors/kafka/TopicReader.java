package io.annals.connectors.kafka;

import io.annals.core.journal.JournalEntry;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;

/** Flink's Kafka reader, which also reports its backlog, and can idle where it would finish. */
@SuppressWarnings("try") // Flink's interface lets close() throw anything.
final class TopicReader implements SourceReader<JournalEntry, KafkaPartitionSplit> {
    private final SourceReader<JournalEntry, KafkaPartitionSplit> reader;
    private final TopicSource.AtEnd atEnd;
    private final Backlog backlog;
    private volatile boolean caughtUp;
    private volatile long silentSince;

    TopicReader(SourceReader<JournalEntry, KafkaPartitionSplit> reader, TopicSource.AtEnd atEnd, Backlog backlog) {
        this.reader = reader;
        this.atEnd = atEnd;
        this.backlog = backlog;
    }

    boolean isCaughtUp() {
        return caughtUp;
    }

    /** For how long the broker has not answered the {@link TopicWatch}. */
    long silentSeconds() {
        long since = silentSince;
        return since == 0 ? 0 : Math.max(1, (System.currentTimeMillis() - since) / 1000);
    }

    @Override
    public void handleSourceEvents(SourceEvent event) {
        if (event instanceof TopicWatch.Silence silence) {
            silentSince = silence.sinceMillis();
        }
    }

    @Override
    public InputStatus pollNext(ReaderOutput<JournalEntry> output) throws Exception {
        InputStatus status = caughtUp ? InputStatus.END_OF_INPUT : poll(output);
        if (status == InputStatus.MORE_AVAILABLE) {
            backlog.countRecord();
        } else if (status == InputStatus.END_OF_INPUT) {
            backlog.correct(List.of());
            caughtUp = atEnd == TopicSource.AtEnd.STAY;
        }
        return caughtUp ? InputStatus.NOTHING_AVAILABLE : status;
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
        List<KafkaPartitionSplit> splits = reader.snapshotState(checkpoint);
        backlog.correct(splits);
        return splits;
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
        reader.notifyCheckpointComplete(checkpoint);
    }

    @Override
    public void addSplits(List<KafkaPartitionSplit> splits) {
        backlog.add(splits);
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

    private InputStatus poll(ReaderOutput<JournalEntry> output) throws Exception {
        try {
            return reader.pollNext(output);
        } catch (RuntimeException e) {
            throw ExceptionUtils.findThrowable(e, OffsetOutOfRangeException.class)
                    .<RuntimeException>map(Topics::offsetLost)
                    .orElse(e);
        }
    }
}
