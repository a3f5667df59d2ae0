package io.annals.job.stream.read;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.kafka.Broker;
import io.annals.connectors.kafka.TopicSource;
import io.annals.connectors.kafka.Topics;
import io.annals.core.Clock;
import io.annals.core.journal.SourceTable;
import io.annals.job.completeness.Horizons;
import io.annals.job.completeness.ProgressWatch;
import io.annals.job.completeness.WatchedTopics;
import io.annals.job.discovery.GroupPolicy;
import io.annals.job.discovery.TableFinder;
import io.annals.job.operator.ClassUnloading;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.stream.protocol.ChangeSource;
import io.annals.job.stream.protocol.Horizon;
import io.annals.job.stream.protocol.StreamItem;
import io.annals.job.stream.protocol.TableGroupSpec;
import io.annals.job.stream.protocol.TaskRuntime;
import io.annals.store.HistoryStore;
import io.annals.store.StoreSnapshot;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A table group's topics in Kafka.
 *
 * @param planned the topics as they were when the job was planned. A bounded job reads no others, and stops at their ends.
 * @param plannedHorizons for a bounded job, what was known just before those ends were fetched. Any other job watches the topics itself.
 */
public record KafkaChanges(
        TableGroup group,
        Topics planned,
        TopicSource.AtEnd atEnd,
        WatchedTopics watched,
        @Nullable Horizons plannedHorizons)
        implements ChangeSource {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaChanges.class);
    private static final long RETRY_MILLIS = 5000;
    private static final long FIRST_SEARCH_MILLIS = 100;

    @Override
    public boolean isBounded() {
        return atEnd != TopicSource.AtEnd.READ_ON;
    }

    @Override
    public Session open() throws InterruptedException {
        return new Search();
    }

    /** The Flink source that reads what the group's committer tells it to. */
    public TopicSource<StreamItem> flinkSource(TableGroupSpec spec) {
        return new TopicSource<>(spec.name(), planned, atEnd, reader -> {
            ClassUnloading.arrange(reader.getUserCodeClassLoader());
            return new TableGroupReader(spec, group.payloads(), TaskRuntime.local(Runnable::run, reader.metricGroup()));
        });
    }

    /** Searches in a thread of its own, for as long as the group may get further tables. */
    private final class Search implements Session {
        private final GroupPolicy policy = GroupPolicy.of(group);
        private final Broker broker = new Broker(group.kafka());
        private final Map<String, List<String>> topics = new ConcurrentHashMap<>();
        private final Queue<Discovery> results = new ConcurrentLinkedQueue<>();
        private final Thread thread =
                new Thread(this::search, "annals-discovery " + group.table().name());
        private final @Nullable ProgressWatch progress =
                isBounded() || !WatchedTopics.isWatched(group.table()) ? null : ProgressWatch.open(watched);
        private volatile @Nullable RuntimeException failure;

        Search() throws InterruptedException {
            thread.start();
            // A search that need not ask Kafka ends at once, and its table then starts with the first tick.
            thread.join(FIRST_SEARCH_MILLIS);
        }

        @Override
        public List<Discovery> discover() {
            RuntimeException failed = failure;
            if (failed != null) {
                throw failed;
            }
            return Stream.generate(results::poll).takeWhile(Objects::nonNull).toList();
        }

        @Override
        public Optional<Position> position(StoreSnapshot tables) {
            Topics now = policy.resume(planned, requireNonNull(topics.get(tables.name())), broker, tables);
            return Optional.of(new Position(now.ids(), now.resumeAt(tables.offsets()), now.ends()));
        }

        @Override
        public Optional<Horizon> horizon(String table, List<SourceTable> sources) {
            List<String> own = requireNonNull(topics.get(table));
            Optional<Horizons> latest = progress == null ? Optional.ofNullable(plannedHorizons) : progress.latest(own);
            return latest.flatMap(horizons -> horizons.of(group.table(), own, sources));
        }

        @Override
        public void close() {
            Optional.ofNullable(progress).ifPresent(ProgressWatch::close);
            thread.interrupt();
            broker.close();
        }

        private void search() {
            TableFinder finder = new TableFinder(group, broker);
            long interval = group.kafka().discoveryMillis();
            for (long pause = 0;
                    !Thread.currentThread().isInterrupted();
                    pause = interval > 0 ? interval : RETRY_MILLIS) {
                try {
                    Clock.SYSTEM.sleep(pause);
                    TableFinder.Result result = finder.search(isBounded() ? planned : null);
                    result.found().forEach(table -> topics.put(table.name(), table.topics()));
                    results.add(new Discovery(
                            result.found().stream()
                                    .<HistoryStore>map(TableFinder.Found::store)
                                    .toList(),
                            result.problems()));
                    if (isBounded() || (result.waiting().isEmpty() && !(policy.mayGrow() && interval > 0))) {
                        return;
                    }
                } catch (RuntimeException e) {
                    if (isBounded()) {
                        failure = e;
                        return;
                    } else if (!Thread.currentThread().isInterrupted()) {
                        LOG.warn(
                                "Looking for the tables of {} failed, and is tried again",
                                group.table().name(),
                                e);
                    }
                }
            }
        }
    }
}
