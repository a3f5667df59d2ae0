package io.annals.testing.simulation;

import io.annals.core.journal.SourceTable;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UserException;
import io.annals.core.source.Offsets;
import io.annals.job.cli.common.Host;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.stream.protocol.ChangeSource;
import io.annals.job.stream.protocol.Horizon;
import io.annals.store.HistoryStore;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.CompleteThrough;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.JobIdentity;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.WriterProcess;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.iceberg.exceptions.NotFoundException;

/**
 * One deployment of a job, with what Flink does for it: it takes checkpoints, and restarts the tasks from the last one after a failure.
 * It is also the job's source, as far as the committer sees one.
 */
final class SimulatedJob implements ChangeSource {
    /**
     * A completed checkpoint.
     *
     * @param positions where a sink's query is in each partition
     */
    record Checkpoint(long id, List<byte[]> committer, MemoryTimelines timelines, int[] positions) {
        static Checkpoint empty(long id) {
            return new Checkpoint(id, new ArrayList<>(), new MemoryTimelines(), new int[SimulatedTable.PARTITIONS]);
        }
    }

    final transient Simulation simulation;
    final transient List<SimulatedTable> tables;
    final transient JobIdentity identity;
    final transient TableGroup group;
    final int drops;
    final transient Map<String, JobIdentity> planned = new HashMap<>();
    transient Checkpoint last;
    /** The tasks that are running; null while Flink waits to restart them, and once the job has ended. */
    transient Attempt attempt;

    boolean ended;

    SimulatedJob(Simulation simulation, List<SimulatedTable> tables, Checkpoint from, TakeoverPolicy takeover) {
        this.simulation = simulation;
        this.tables = tables;
        this.last = from;
        group = simulation.group;
        drops = simulation.drops;
        identity = new JobIdentity(
                simulation.newId("job"),
                simulation.sink ? HeartbeatRecord.Role.SINK : HeartbeatRecord.Role.JOB,
                takeover);
        for (SimulatedTable table : tables) {
            Optional.ofNullable(table.tables.find())
                    .ifPresent(found -> planned.put(table.name, identity.after(found.writers(WriterProcess.LOCAL))));
        }
        simulation.log(identity.id() + " is deployed from checkpoint " + from.id + ", with " + tables.size()
                + " tables, " + takeover);
        startLater(simulation.scheduler.new Host());
    }

    /** A task has failed, or Flink restarts the tasks for a reason of its own, such as rescaling. */
    void restart() {
        Attempt old = attempt;
        old.cancel(false);
        startLater(old.host);
    }

    /** The process has been killed or is frozen. Flink notices that, and starts the tasks in another. A frozen one goes on when it wakes. */
    void replaceProcess() {
        Attempt old = attempt;
        long zombieMillis =
                Math.max(0, old.host.frozenUntil - simulation.scheduler.now) + simulation.random.nextInt(3000);
        simulation.scheduler.after(zombieMillis, () -> old.cancel(false));
        startLater(simulation.scheduler.new Host());
    }

    /** Ends the job. {@code stopped} is whether it has just taken its last savepoint. */
    void end(boolean stopped) {
        ended = true;
        Optional.ofNullable(attempt).ifPresent(running -> running.cancel(stopped));
        attempt = null;
    }

    /** Whether another writer has taken a table over. If the job never had that table, it only parks it, and tells the user so. */
    boolean isReplacedAt(SimulatedTable table) {
        String predecessor = planned.getOrDefault(table.name, identity).predecessor();
        return Optional.ofNullable(table.tables.find())
                .flatMap(found -> found.writers(WriterProcess.LOCAL).lastJob())
                .filter(last -> !last.isOf(identity.id()) && !last.isOf(predecessor))
                .isPresent();
    }

    /** Flink restarts a job, unless the user must act. That may only be because another writer has come. */
    void fail(Attempt failed, RuntimeException failure) {
        simulation.log(identity.id() + (failed == attempt ? " fails: " : " fails in a replaced process: ") + failure);
        boolean expected = failure instanceof AnnalsException
                || failure instanceof NotFoundException
                || failure instanceof CancellationException;
        if (!expected) {
            throw new AssertionError("A task has failed in a way that no fault explains", failure);
        } else if (failed != attempt) {
            failed.cancel(false);
        } else if (!(failure instanceof UserException certain)) {
            restart();
        } else if (simulation.mayEnd(certain)) {
            end(false);
        } else {
            throw new AssertionError("The job has ended for good", failure);
        }
    }

    @Override
    public boolean isBounded() {
        return false;
    }

    /** A pattern's table is found once its topic has a record. */
    @Override
    public Session open() {
        List<SimulatedTable> unfound = new ArrayList<>(tables);
        Function<String, HistoryStore> stores = attempt::store;
        return new Session() {
            private Horizon ofWatermark;

            @Override
            public void onWatermark(long time) {
                ofWatermark = new Horizon(new CompleteThrough(time, false), Offsets.NONE, Offsets.NONE);
            }

            /** A quiet table follows the source's other one. Each record is in its partition as soon as the source has committed it. */
            @Override
            public Optional<Horizon> horizon(String table, List<SourceTable> sources) {
                Offsets ends = simulation.table(table).ends();
                return Optional.ofNullable(
                        simulation.sink
                                ? ofWatermark
                                : new Horizon(new CompleteThrough(simulation.sourceTime, false), ends, ends));
            }

            @Override
            public List<Discovery> discover() {
                List<SimulatedTable> found = unfound.stream()
                        .filter(table ->
                                simulation.tables.size() == 1 || table.ends().sum() > 0 || table.tables.find() != null)
                        .toList();
                unfound.removeAll(found);
                return List.of(new Discovery(
                        found.stream().map(table -> stores.apply(table.name)).toList(), Map.of()));
            }

            @Override
            public Optional<Position> position(StoreSnapshot snapshot) {
                SimulatedTable table = simulation.table(snapshot.name());
                Offsets.Builder first = new Offsets.Builder();
                IntStream.range(0, SimulatedTable.PARTITIONS)
                        .forEach(partition -> first.add(table.topic, partition, 0));
                return simulation.sink
                        ? Optional.empty()
                        : Optional.of(new Position(
                                Map.of(table.topic, "id"), snapshot.offsets().orElse(first.build()), table.ends()));
            }

            @Override
            public void close() {}
        };
    }

    /** Flink starts new tasks once the earlier ones in the same process have closed. */
    private void startLater(Scheduler.Host host) {
        Attempt old = attempt;
        attempt = null;
        startOnceClosed(old == null || old.host != host ? null : old, host);
    }

    private void startOnceClosed(Attempt old, Scheduler.Host host) {
        simulation.scheduler.after(1 + simulation.random.nextInt(2000), () -> {
            if (ended) {
                return;
            } else if (old != null && host.alive && !old.isClosed()) {
                startOnceClosed(old, host);
                return;
            }
            attempt = new Attempt(this, host.alive ? host : simulation.scheduler.new Host());
            attempt.start();
        });
    }
}
