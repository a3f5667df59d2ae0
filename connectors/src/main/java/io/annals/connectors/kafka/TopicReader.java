package io.annals.connectors.kafka;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.connector.base.source.reader.RecordsWithSplitIds;
import org.apache.flink.connector.base.source.reader.synchronization.FutureCompletingBlockingQueue;
import org.apache.flink.connector.kafka.source.metrics.KafkaSourceReaderMetrics;
import org.apache.flink.connector.kafka.source.reader.KafkaPartitionSplitReader;
import org.apache.flink.connector.kafka.source.reader.KafkaSourceReader;
import org.apache.flink.connector.kafka.source.reader.fetcher.KafkaSourceFetcherManager;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.concurrent.FutureUtils;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Reads what it is assigned with Flink's Kafka reader. Flink's cannot take back what it has fetched, so a pause closes
 * it, and the next assignment gets a new one.
 */
@SuppressWarnings("try") // Flink's interface lets close() throw anything.
final class TopicReader<T> implements SourceReader<T, KafkaPartitionSplit> {
    private final SourceReaderContext context;
    private final Topics topics;
    private final TopicSource.AtEnd atEnd;
    private final RecordHandler<T> handler;
    private final KafkaSourceReaderMetrics metrics;
    private final Set<TopicPartition> assigned = new HashSet<>();
    /** Flink fails if a split ends before it has an output, as an empty one would. */
    private final List<String> withoutOutput = new ArrayList<>();

    private @Nullable KafkaSourceReader<T> kafka;
    private Backlog backlog;
    private long epoch;
    private boolean reading;
    private boolean pauseWanted;
    private OptionalLong pausedAt = OptionalLong.empty();
    private boolean finished;
    private CompletableFuture<Void> available = new CompletableFuture<>();
    private volatile boolean caughtUp;
    private volatile long silentSince;

    TopicReader(SourceReaderContext context, Topics topics, TopicSource.AtEnd atEnd, RecordHandler<T> handler) {
        this.context = context;
        this.topics = topics;
        this.atEnd = atEnd;
        this.handler = handler;
        this.metrics = new ReaderMetrics(context.metricGroup());
        this.backlog = new Backlog(topics.end(), context::sendSourceEventToCoordinator);
    }

    /** It stays true through a pause, before which all that has been read is committed. */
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
        } else if (event instanceof TopicEnumerator.Assignment assignment) {
            assign(assignment);
        } else if (event instanceof SourceCommand.Pause) {
            pauseWanted = true;
        }
    }

    @Override
    public InputStatus pollNext(ReaderOutput<T> output) throws Exception {
        if (pausedAt.isPresent()) {
            close();
            output.collect(handler.paused(pausedAt.getAsLong(), context.currentParallelism()));
            pausedAt = OptionalLong.empty();
        }
        InputStatus status = reading ? poll(output) : InputStatus.NOTHING_AVAILABLE;
        if (status == InputStatus.MORE_AVAILABLE) {
            backlog.countRecord();
            return status;
        } else if (status == InputStatus.END_OF_INPUT) {
            reading = false;
            caughtUp = true;
            backlog.correct(List.of());
            context.sendSourceEventToCoordinator(new TopicEnumerator.CaughtUp(epoch));
        }
        return finished ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
    }

    /** Flink listens to one future at a time, and takes no other until that one is done. */
    @Override
    public CompletableFuture<Void> isAvailable() {
        if (available.isDone()) {
            available = new CompletableFuture<>();
        }
        if (reading) {
            FutureUtils.forward(requireNonNull(kafka).isAvailable(), available);
        }
        return available;
    }

    /** Flink's reader notes here what it will commit for a consumer group. */
    @Override
    public List<KafkaPartitionSplit> snapshotState(long checkpoint) {
        if (kafka != null) {
            backlog.correct(kafka.snapshotState(checkpoint));
        }
        if (pauseWanted) {
            pauseWanted = false;
            reading = false;
            pausedAt = OptionalLong.of(checkpoint);
            available.complete(null);
        }
        return List.of();
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
        if (kafka != null) {
            kafka.notifyCheckpointComplete(checkpoint);
        }
    }

    /** These can only be from a savepoint of format 1. */
    @Override
    public void addSplits(List<KafkaPartitionSplit> splits) {}

    @Override
    public void start() {}

    @Override
    public void notifyNoMoreSplits() {
        finished = true;
        available.complete(null);
    }

    @Override
    public void close() throws Exception {
        if (kafka != null) {
            kafka.close();
            kafka = null;
            assigned.forEach(metrics::removeRecordsLagMetric);
            assigned.clear();
        }
    }

    private void assign(TopicEnumerator.Assignment assignment) {
        if (kafka == null) {
            epoch = assignment.epoch();
            handler.begin(epoch);
            backlog = new Backlog(topics.end(), context::sendSourceEventToCoordinator);
            kafka = createReader();
        }
        boolean bounded = atEnd != TopicSource.AtEnd.READ_ON;
        List<KafkaPartitionSplit> splits = new ArrayList<>();
        assignment
                .offsets()
                .forEach((partition, from) -> splits.add(new KafkaPartitionSplit(
                        partition,
                        from,
                        bounded ? topics.end().getOrDefault(partition, 0L) : KafkaPartitionSplit.NO_STOPPING_OFFSET)));
        assigned.addAll(assignment.offsets().keySet());
        splits.forEach(split -> withoutOutput.add(split.splitId()));
        backlog.add(splits);
        if (!splits.isEmpty()) {
            kafka.addSplits(splits);
        }
        if (bounded) {
            kafka.notifyNoMoreSplits();
        }
        reading = true;
        available.complete(null);
    }

    /** As Flink's source would, but with one set of metrics for all that this task makes. */
    private KafkaSourceReader<T> createReader() {
        Properties properties = topics.kafka().properties();
        FutureCompletingBlockingQueue<RecordsWithSplitIds<ConsumerRecord<byte[], byte[]>>> queue =
                new FutureCompletingBlockingQueue<>();
        return new KafkaSourceReader<>(
                queue,
                new KafkaSourceFetcherManager(
                        queue, () -> new KafkaPartitionSplitReader(properties, context, metrics), done -> {}),
                (record, output, split) -> {
                    handler.handle(Topics.message(record), record.partition(), record.offset(), output::collect);
                    split.setCurrentOffset(record.offset() + 1);
                },
                ConfigurationUtils.createConfiguration(properties),
                context,
                metrics);
    }

    private InputStatus poll(ReaderOutput<T> output) throws Exception {
        while (!withoutOutput.isEmpty()) {
            output.createOutputForSplit(withoutOutput.remove(withoutOutput.size() - 1));
        }
        try {
            return requireNonNull(kafka).pollNext(output);
        } catch (RuntimeException e) {
            throw ExceptionUtils.findThrowable(e, OffsetOutOfRangeException.class)
                    .<RuntimeException>map(Topics::offsetLost)
                    .orElse(e);
        }
    }
}
