package io.annals.job.stream;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.Pools;
import io.annals.connectors.UserException;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.SharedCatalog;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.connectors.iceberg.commit.TakenOverException;
import io.annals.connectors.kafka.SourceCommand;
import io.annals.connectors.kafka.TopicSource;
import io.annals.connectors.kafka.Topics;
import io.annals.job.discovery.TableFinder;
import io.annals.job.discovery.TableSearch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.metrics.MetricGroup;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives each table of an entry its {@link TableController}, as the {@link TableFinder} finds them, and drives them all. Under a
 * pattern, a table that cannot go on is parked, and the state of one that is no longer the entry's is removed.
 *
 * <p>It assumes that all calls come from the task's thread. Several tables commit at once, but within such a call.
 */
final class EntryController {
    private static final Logger LOG = LoggerFactory.getLogger(EntryController.class);
    private static final int THREADS = 4;

    /** A tick takes no further steps after this long, so that checkpoints pass while many tables start. */
    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final EntrySpec spec;
    private final Consumer<Notice> notices;
    private final Consumer<SourceCommand> source;
    private final MetricGroup metricGroup;
    private final SharedCatalog catalog;
    private final TableSearch search;
    private final ThreadPoolExecutor pool;

    /** What controllers have said in the pool's threads. */
    private final Queue<Runnable> unsent = new ConcurrentLinkedQueue<>();

    private final Map<String, TableController> tables = new LinkedHashMap<>();
    private final Map<String, CommitMetrics> metrics = new HashMap<>();

    /** The state of tables that have no controller. */
    private final Map<String, TableState> restored;

    /** How many subtasks have removed the timelines of each table that is being forgotten. */
    private final Map<String, Integer> forgetting = new HashMap<>();

    private final List<TableFinder.Found> found = new ArrayList<>();
    private Set<String> troubled = Set.of();
    private boolean searched;
    private boolean settled;

    EntryController(
            EntrySpec spec,
            Map<String, TableState> restored,
            Consumer<Notice> notices,
            Consumer<SourceCommand> source,
            MetricGroup metricGroup) {
        this.spec = spec;
        this.restored = restored;
        this.notices = notice -> unsent.add(() -> notices.accept(notice));
        this.source = spec.topics() == null ? command -> {} : command -> unsent.add(() -> source.accept(command));
        this.metricGroup = metricGroup;
        catalog = new SharedCatalog(spec.entry().catalog());
        search = new TableSearch(spec.entry(), spec.atEnd() == TopicSource.AtEnd.READ_ON ? null : spec.topics());
        pool = Pools.of(THREADS, "annals-commit " + spec.name());
    }

    Map<String, TableState> state() {
        Map<String, TableState> all = new HashMap<>(restored);
        tables.forEach((name, table) -> all.put(name, table.state()));
        return all;
    }

    /** Why each table that is parked is. */
    List<String> parked() {
        return metrics.values().stream()
                .flatMap(table -> table.parked().stream())
                .sorted()
                .toList();
    }

    void accept(TaskReport report) {
        String name = report.table();
        if (report instanceof TaskReport.Restored format1) {
            if (!format1.pending().isEmpty()) {
                restored.put(
                        name,
                        new TableState(
                                restored.getOrDefault(name, TableState.NONE).position(), format1.pending()));
            }
            search.start();
            tick();
        } else if (report instanceof TaskReport.CaughtUp answer && forgetting.containsKey(name)) {
            if (forgetting.merge(name, 1, Integer::sum) == answer.subtasks()) {
                forgetting.remove(name);
                restored.remove(name);
            }
        } else {
            each(List.of(requireNonNull(tables.get(name))), table -> table.accept(report));
        }
    }

    void prepareCommit(long checkpoint) {
        tables.values().forEach(table -> table.prepareCommit(checkpoint));
    }

    void commitUpTo(long checkpoint) {
        each(
                tables.values().stream()
                        .filter(table -> table.complete(checkpoint))
                        .toList(),
                TableController::commit);
    }

    /** Takes whatever steps are due. It is called several times a second. */
    void tick() {
        search.results().forEach(this::take);
        found.removeIf(table -> !forgetting.containsKey(table.name()) && add(table));
        // A run that is to end does not wait for a parked table, and so must not begin to read it either.
        List<TableController> due = tables.values().stream()
                .filter(table -> table.isDue() && (spec.atEnd() == TopicSource.AtEnd.READ_ON || !table.isParked()))
                .toList();
        long start = System.nanoTime();
        each(due, table -> {
            if (System.nanoTime() - start < TICK_NANOS) {
                table.step();
            }
        });
        if (!settled
                && searched
                && found.isEmpty()
                && forgetting.isEmpty()
                && tables.values().stream().allMatch(TableController::isSettled)) {
            settled = true;
            source.accept(new SourceCommand.Settled());
        }
        send();
    }

    void checkFinished() {
        tables.values().forEach(TableController::checkFinished);
    }

    void close(boolean ended) {
        search.close();
        pool.shutdownNow();
        Pools.awaitEnd(pool);
        tables.values().forEach(table -> table.close(ended));
        catalog.close();
    }

    private void take(TableFinder.Result result) {
        if (!spec.isPattern() && !result.problems().isEmpty()) {
            throw new UserException(spec.name() + " cannot be created: "
                    + String.join(" ", result.problems().values()));
        }
        found.addAll(result.found());
        troubled.stream()
                .filter(name -> !result.problems().containsKey(name))
                .forEach(name -> metricsOf(name).setParked(null));
        result.problems().forEach((name, problem) -> metricsOf(name).setParked(problem));
        troubled = result.problems().keySet();
        if (!searched) {
            searched = true;
            Set<String> gone = new HashSet<>(restored.keySet());
            found.forEach(table -> gone.remove(table.name()));
            gone.forEach(this::forget);
        }
    }

    /** Commits that are pending are dropped. Whoever has the table next reads their records again. */
    private void forget(String table) {
        LOG.info("{} is no longer a table of {}, so its state is removed", table, spec.name());
        restored.put(table, TableState.NONE);
        forgetting.put(table, 0);
        notices.accept(new Notice.Forget(table));
    }

    private boolean add(TableFinder.Found table) {
        String name = table.name();
        TableController.Setup setup = new TableController.Setup(
                table.locator(),
                tables.size(),
                spec.jobOf(name),
                spec.topics() == null ? null : seen -> topics(table, seen),
                notices,
                source);
        tables.put(
                name,
                new TableController(
                        setup, requireNonNullElse(restored.remove(name), TableState.NONE), metricsOf(name)));
        return true;
    }

    /** Those of a listed table were checked at planning, and a broker that is down must not end the job. */
    private Topics topics(TableFinder.Found table, HistoryTables seen) {
        Map<String, String> known = StoredProperties.topicIds(seen.journal());
        if (!spec.isPattern()) {
            requireNonNull(spec.topics()).checkSame(known);
            return spec.topics();
        }
        Topics now = search.describe(table.topics());
        now.checkResumable(known, seen.offsets());
        return now;
    }

    private CommitMetrics metricsOf(String table) {
        return metrics.computeIfAbsent(table, name -> new CommitMetrics(metricGroup, name));
    }

    private void each(List<TableController> some, Consumer<TableController> step) {
        if (some.size() == 1) {
            orPark(some.get(0), step);
        } else {
            some.stream()
                    .map(table -> pool.submit(() -> orPark(table, step)))
                    .toList()
                    .forEach(Pools::await);
        }
        send();
    }

    /** A job that another has replaced must end. What may be an outage restarts it. */
    private void orPark(TableController table, Consumer<TableController> step) {
        try {
            step.accept(table);
        } catch (RuntimeException e) {
            if (e instanceof TakenOverException
                    && (spec.planned().containsKey(table.name())
                            || table.state().position() != null)) {
                throw e;
            }
            table.abandon(spec.parkOrThrow(table.name(), e));
        }
    }

    private void send() {
        for (Runnable message = unsent.poll(); message != null; message = unsent.poll()) {
            message.run();
        }
    }
}
