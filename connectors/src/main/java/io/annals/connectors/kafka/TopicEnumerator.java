package io.annals.connectors.kafka;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Passes the committer's commands on to the readers, each with its share of the partitions. */
final class TopicEnumerator implements SplitEnumerator<KafkaPartitionSplit, TopicSource.NoState> {
    /** Partitions for a reader, each with its first offset. */
    record Assignment(long epoch, Map<TopicPartition, Long> offsets) implements SourceEvent {}

    /** A reader has reached the ends of its assignment. */
    record CaughtUp(long epoch) implements SourceEvent {}

    private final SplitEnumeratorContext<KafkaPartitionSplit> context;
    private final TopicSource.AtEnd atEnd;
    private final TopicWatch watch;
    private final Set<TopicPartition> partitions;
    private final boolean discovers;
    private final Set<Integer> behind = new HashSet<>();
    private final Set<Integer> caughtUp = new HashSet<>();

    /** Null until this attempt's committer has spoken. */
    private @Nullable SourceCommand command;

    /** A task that has finished takes no more events. */
    private boolean finished;

    TopicEnumerator(SplitEnumeratorContext<KafkaPartitionSplit> context, Topics topics, TopicSource.AtEnd atEnd) {
        this.context = context;
        this.atEnd = atEnd;
        this.partitions = new HashSet<>(topics.end().keySet());
        this.discovers = atEnd == TopicSource.AtEnd.READ_ON && topics.kafka().discoveryMillis() > 0;
        this.watch = new TopicWatch(topics.kafka(), topics.ids(), context, this::discovered, this::tellAll);
    }

    /** Flink remembers a backlog across a failover. */
    @Override
    public void start() {
        context.setIsProcessingBacklog(false);
        watch.start();
    }

    @Override
    public void addReader(int subtask) {
        tell(subtask, partitions);
    }

    @Override
    public void handleSourceEvent(int subtask, SourceEvent event) {
        if (event instanceof SourceCommand next) {
            reset(next);
            context.registeredReaders().keySet().forEach(this::addReader);
        } else if (command instanceof SourceCommand.Read read) {
            if (event instanceof Backlog.Status status
                    && (status.behind() ? behind.add(subtask) : behind.remove(subtask))) {
                context.setIsProcessingBacklog(!behind.isEmpty());
            } else if (event.equals(new CaughtUp(read.epoch()))
                    && caughtUp.add(subtask)
                    && caughtUp.size() == context.currentParallelism()
                    && atEnd == TopicSource.AtEnd.FINISH) {
                finished = true;
                caughtUp.forEach(context::signalNoMoreSplits);
            }
        }
    }

    /** Flink calls this for every reader that it restarts, and the committer restarts with them. */
    @Override
    public void addSplitsBack(List<KafkaPartitionSplit> splits, int subtask) {
        finished = false;
        reset(null);
    }

    @Override
    public void handleSplitRequest(int subtask, @Nullable String host) {}

    @Override
    public TopicSource.NoState snapshotState(long checkpoint) {
        return new TopicSource.NoState();
    }

    @Override
    public void close() {
        watch.close();
    }

    /** A command that waits for a pause should not wait for a backlog's long interval. */
    private void reset(@Nullable SourceCommand next) {
        command = next;
        caughtUp.clear();
        if (!behind.isEmpty()) {
            behind.clear();
            context.setIsProcessingBacklog(false);
        }
    }

    private void discovered(Set<TopicPartition> all) {
        Set<TopicPartition> added = new HashSet<>(all);
        added.removeAll(partitions);
        if (discovers && partitions.addAll(added) && command instanceof SourceCommand.Read) {
            context.registeredReaders().keySet().forEach(reader -> tell(reader, added));
        }
    }

    private void tell(int reader, Set<TopicPartition> about) {
        if (finished || command == null) {
            return;
        }
        SourceEvent event = command instanceof SourceCommand.Read read
                ? new Assignment(
                        read.epoch(),
                        about.stream()
                                .filter(each -> Math.floorMod(
                                                31L * each.topic().hashCode() + each.partition(),
                                                context.currentParallelism())
                                        == reader)
                                .collect(Collectors.toMap(
                                        each -> each,
                                        each -> read.from()
                                                .get(
                                                        each.topic(),
                                                        each.partition(),
                                                        KafkaPartitionSplit.EARLIEST_OFFSET))))
                : command;
        context.sendEventToSourceReader(reader, event);
    }

    private void tellAll(SourceEvent event) {
        if (!finished) {
            context.registeredReaders().keySet().forEach(reader -> context.sendEventToSourceReader(reader, event));
        }
    }
}
