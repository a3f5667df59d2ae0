package io.annals.testing.simulation;

import io.annals.core.bytes.Sorter;
import io.annals.core.erasure.ColumnErasures;
import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Decoded;
import io.annals.core.journal.Expiry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.problem.AnnalsException;
import io.annals.core.replay.ReplayInput;
import io.annals.core.replay.Replayer;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.row.KeySelection;
import io.annals.core.row.PartialRows;
import io.annals.core.schema.Casts;
import io.annals.core.source.Offsets;
import io.annals.job.cli.common.Host;
import io.annals.store.Claim;
import io.annals.store.HistoryPatch;
import io.annals.store.HistoryStore;
import io.annals.store.PatchWriter;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.catalog.TableDefinition;
import io.annals.store.catalog.TakenOverException;
import io.annals.store.commit.WriteResult;
import io.annals.store.data.KeyGroups;
import io.annals.store.heartbeat.Admission;
import io.annals.store.heartbeat.Heartbeat;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.Writers;
import io.annals.store.history.HistoryScan;
import io.annals.store.journal.JournalWriter;
import io.annals.store.memory.MemoryCommitter;
import io.annals.store.memory.MemoryStore;
import io.annals.testing.model.Amendments;
import io.annals.testing.model.Step;
import io.annals.testing.simulation.Scheduler.Lane;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.types.Type;

/**
 * A command in a process of its own: a load, a correction, a migration, a drop or a rebuild. It gets the table, replays and commits with the
 * product's classes, in the order in which the product's commands do.
 */
final class SimulatedCommand {
    /** Which command it is. An amendment is any that the model has a step for. */
    enum Kind {
        AMEND,
        REBUILD,
        MIGRATE,
        DROP
    }

    final Scheduler.Host host;
    final TakeoverPolicy takeover;

    private final Simulation simulation;
    private final SimulatedTable table;
    private final Scheduler.Lane lane;
    private final HistoryStore store;
    private final Heartbeat heartbeat;
    private final Admission admission;
    private final Kind kind;
    private boolean ended;

    SimulatedCommand(Simulation simulation, SimulatedTable table, TakeoverPolicy takeover, Kind kind) {
        this.simulation = simulation;
        this.table = table;
        this.takeover = takeover;
        this.kind = kind;
        host = simulation.scheduler.new Host();
        lane = simulation.scheduler.new Lane(new Scheduler.Task(host));
        store = new MemoryStore(table.tables, operation -> simulation.before(operation, host, () -> {}));
        heartbeat = new Heartbeat(simulation.newId("command"), HeartbeatRecord.Role.COMMAND, host.process);
        admission = Admission.ofCommand(takeover);
        later(0, this::claim);
    }

    boolean isRunning() {
        return host.alive && !ended;
    }

    private void claim() {
        StoreSnapshot seen = store.openOrCreate();
        Writers writers = seen.writers(host.process);
        if (admission.tryAcquire(writers).isPresent()) {
            heartbeat.request(writers);
            later(500, this::claim);
            return;
        }
        StoreWriter writer;
        try {
            writer = new Claim(seen, heartbeat).newEpoch(takeover);
        } catch (TakenOverException e) {
            later(0, this::claim);
            return;
        }
        heartbeat.withdrawRequest();
        simulation.log(heartbeat.id() + " has claimed epoch " + writer.epoch() + " of " + table.name + " to " + kind
                + ", " + takeover);
        later(simulation.random.nextInt(2000), () -> {
            if (kind == Kind.DROP) {
                ((MemoryCommitter) writer.committer()).drop(writer);
                simulation.drops++;
            } else if (kind == Kind.MIGRATE) {
                migrate(writer, simulation.group.table().definition().named(table.name));
            }
            if (kind == Kind.REBUILD || (kind != Kind.DROP && writer.snapshot().needsRepair())) {
                rebuild(writer);
            }
            if (kind == Kind.AMEND) {
                amend(writer, chooseStep());
            }
            end();
        });
    }

    /** A sink's rows may reach the journal after a command's, and yet rank before them. So its table gets only what ranks by time. */
    private Step chooseStep() {
        if (table.expires && simulation.random.nextInt(3) == 0) {
            return new Step.Expire(simulation.random.nextInt(SimulatedTable.HOURS));
        } else if (!simulation.sink && simulation.random.nextInt(3) == 0) {
            return table.story.correction(table.model, table.shape.alwaysHasB());
        }
        Step step = table.story.step(table.model, 6);
        boolean byArrival = step instanceof Step.LoadChanges
                || step instanceof Step.LoadVersions
                || step instanceof Step.RetractKey;
        if (step instanceof Step.Send && !simulation.sink) {
            return new Step.Erase(simulation.random.nextInt(SimulatedTable.KEYS));
        }
        return step instanceof Step.Send || (simulation.sink && byArrival) ? table.story.extract() : step;
    }

    private void amend(StoreWriter writer, Step step) {
        if (!table.model.allows(step) || table.model.mayNeedExpiredValues(step)) {
            return;
        }
        simulation.log(heartbeat.id() + ": " + step);
        StoreSnapshot tables = writer.snapshot();
        ControlEntries control = tables.scanJournal().controlEntries();
        List<ChangeEntry> changes = new ArrayList<>();
        tables.scanJournal().readChanges(Long.MIN_VALUE, Long.MAX_VALUE, (key, change) -> changes.add(change));
        Amendments entries = new Amendments(table.shape, control, changes, writer.epoch(), step);
        if (step instanceof Step.EraseColumn) {
            table.commands.put(writer.epoch(), step);
            ((MemoryCommitter) writer.committer())
                    .rewrite(writer, null, ColumnErasures.of(control.with(entries.control))::apply, entries.control);
            rebuild(writer);
            return;
        } else if (step instanceof Step.Expire) {
            table.commands.put(writer.epoch(), step);
            ((MemoryCommitter) writer.committer()).expire(writer, (Expiry) entries.control.get(0));
            return;
        } else if (step instanceof Step.Erase erase) {
            table.commands.put(writer.epoch(), step);
            ((MemoryCommitter) writer.committer())
                    .erase(writer, Key.of(Amendments.row(erase.id())), new Origin(writer.epoch(), 0, "erase", 0, 0, 0));
            return;
        }
        HistoryPatch patch = replay(tables, control.with(entries.control), entries.freshLoads(), entries.changes);
        try (JournalWriter journal = tables.target().journalWriter(KeyGroups.ALL)) {
            entries.control.forEach(journal::write);
            table.commands.put(writer.epoch(), step);
            writer.commitJournal(patch.written().and(WriteResult.of(journal.finish(), Offsets.NONE)));
        }
        if (!writer.repair(patch)) {
            rebuild(writer);
        }
    }

    private void migrate(StoreWriter writer, TableDefinition file) {
        Type from = writer.snapshot().tableSchema().struct().fieldType("b");
        Type to = file.columns().fieldType("b");
        if (!from.equals(to)) {
            PartialRows rows = new PartialRows(writer.snapshot().tableSchema());
            ((MemoryCommitter) writer.committer())
                    .rewrite(
                            writer,
                            file,
                            row -> !Cells.at(row, 2).hasValue()
                                    ? row
                                    : rows.replace(
                                            row,
                                            BitSet.valueOf(new long[] {1 << 2}),
                                            out -> CellCodec.write(
                                                    to,
                                                    Casts.cast(from, to, CellCodec.read(from, Cells.at(row, 2))),
                                                    out)),
                            List.of());
        }
    }

    private void rebuild(StoreWriter writer) {
        while (!writer.repair(
                replay(writer.snapshot(), writer.snapshot().scanJournal().controlEntries(), List.of(), List.of()))) {
            simulation.log(heartbeat.id() + " replays again");
        }
    }

    private HistoryPatch replay(StoreSnapshot tables, ControlEntries control, List<Load> fresh, List<Decoded> loaded) {
        HistoryPatch patch = new HistoryPatch();
        HistoryScan history = tables.storedVersions(KeySelection.ALL, KeyGroups.ALL);
        Erasures erasures = tables.scanJournal().erasures();
        try (Replayer replayer = new Replayer(control, fresh, Sorter.Budget.small());
                PatchWriter writer = new PatchWriter(tables.target(), KeyGroups.ALL, host)) {
            tables.scanJournal().readAll(replayer::add);
            loaded.stream()
                    .map(erasures::censor)
                    .forEach(entry -> replayer.add(
                            new ReplayInput.Entry(tables.tableSchema().keyOrNone(entry.row()), entry)));
            history.readAll(replayer::add);
            writer.finish(history, replayer.replay(writer), patch::add);
        }
        return patch;
    }

    /** A command that fails has ended, as far as its process is concerned. */
    private void later(long millis, Runnable step) {
        simulation.scheduler.after(
                millis,
                () -> lane.add(() -> {
                    try {
                        step.run();
                    } catch (AnnalsException | NotFoundException e) {
                        simulation.log(heartbeat.id() + " fails: " + e.getMessage());
                        end();
                    }
                }));
    }

    private void end() {
        heartbeat.withdrawRequest();
        heartbeat.stop(HeartbeatRecord.State.ENDED);
        ended = true;
    }
}
