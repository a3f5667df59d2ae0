package io.annals.testing.simulation;

import io.annals.connectors.source.RecordHandler;
import io.annals.connectors.source.SourceCommand;
import io.annals.core.journal.Origin;
import io.annals.core.source.Offsets;
import io.annals.core.source.ReadAhead;
import io.annals.job.stream.protocol.Notice;
import io.annals.job.stream.protocol.StreamItem;
import io.annals.testing.simulation.SimulatedJob.Checkpoint;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** One reader of the simulated source. It follows the committer's commands as Kafka's reader does, and hands records to the product's. */
final class SimulatedReader {
    private record Partition(SimulatedTable table, int number) {}

    private final Attempt attempt;
    private final int index;
    private final Scheduler.Lane lane;
    private final RecordHandler<StreamItem> handler;
    private final SimulatedJob job;
    private final Simulation simulation;
    private final Map<Partition, Integer> next = new LinkedHashMap<>();
    private final Set<String> pauseWanted = new TreeSet<>();
    private boolean open;

    SimulatedReader(
            Attempt attempt, int index, Scheduler.Lane lane, RecordHandler<StreamItem> handler, SimulatedJob job) {
        this.attempt = attempt;
        this.index = index;
        this.lane = lane;
        this.handler = handler;
        this.job = job;
        this.simulation = job.simulation;
        open = !simulation.sink;
        lane.repeat(300, attempt.guarded(this::poll));
    }

    boolean isOpen() {
        return open;
    }

    void read(SourceCommand.Read read) {
        lane.add(() -> {
            SimulatedTable table = simulation.table(read.table());
            open = true;
            handler.begin(read);
            for (int partition = index; partition < SimulatedTable.PARTITIONS; partition += attempt.parallelism) {
                next.put(new Partition(table, partition), (int) read.from().get(table.topic, partition, 0));
            }
        });
    }

    /** A sink's query goes on from its own state, once the table has been claimed. */
    void startQuery(Notice.Read go) {
        Offsets.Builder from = new Offsets.Builder();
        IntStream.range(0, SimulatedTable.PARTITIONS)
                .forEach(partition -> from.add(Origin.QUERY, partition, job.last.positions()[partition]));
        read(new SourceCommand.Read(
                go.table(),
                go.tableId(),
                go.epoch(),
                from.build(),
                ReadAhead.NONE,
                Map.of(Origin.QUERY, ""),
                Offsets.NONE));
    }

    void pause(String table) {
        lane.add(() -> pauseWanted.add(table));
    }

    void barrier(Checkpoint checkpoint) {
        lane.add(attempt.guarded(() -> {
            boolean taken = attempt.takesPart();
            attempt.emitBarrier(index, checkpoint, taken);
            if (taken) {
                next.forEach((partition, offset) -> checkpoint.positions()[partition.number] = offset);
                next.keySet().removeIf(partition -> attempt.isStopping() || pauseWanted.contains(partition.table.name));
                pauseWanted.forEach(table ->
                        attempt.emit(index, List.of(handler.paused(table, checkpoint.id(), attempt.parallelism))));
                pauseWanted.clear();
            }
        }));
    }

    private void poll() {
        List<StreamItem> items = new ArrayList<>();
        for (Partition partition : List.copyOf(next.keySet())) {
            int available = partition.table.partitions.get(partition.number).size() - next.get(partition);
            for (int left = available == 0 ? 0 : simulation.random.nextInt(available + 1); left > 0; left--) {
                int offset = next.merge(partition, 1, Integer::sum) - 1;
                handler.handle(partition.table.record(partition.number, offset), partition.number, offset, items::add);
            }
        }
        handler.flush(items::add);
        attempt.emit(index, items);
    }
}
