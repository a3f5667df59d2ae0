package io.annals.testing.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.connectors.formats.record.Message;
import io.annals.connectors.formats.record.Payloads;
import io.annals.core.erasure.Erasures;
import io.annals.core.problem.RetryableException;
import io.annals.core.problem.UnreachableException;
import io.annals.core.problem.UserException;
import io.annals.core.row.Micros;
import io.annals.core.state.Trimming;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.stream.timeline.StatePolicy;
import io.annals.store.TableCommitter;
import io.annals.store.catalog.TakenOverException;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.memory.MemoryStore.Operation;
import io.annals.testing.model.Fact;
import io.annals.testing.model.Shape;
import io.annals.testing.rig.Specs;
import io.annals.testing.simulation.SimulatedJob.Checkpoint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.iceberg.exceptions.NotFoundException;

/**
 * One schedule of the job's protocol, which its seed alone decides: records, checkpoints, commands, deployments and faults. Once the
 * faults end, every table must catch up by itself, and must then be as the naive model has it.
 */
final class Simulation {
    /** Longer than the pauses of a table that has been parked a few times in a row. */
    private static final long PATIENCE_MILLIS = Duration.ofHours(13).toMillis();

    private static final Map<String, TableGroup> GROUPS = new HashMap<>();

    final Random random;
    final Scheduler scheduler;
    final boolean sink;

    /** Mostly one under which nearly every late change is a miss. */
    final StatePolicy policy;
    /** The pipeline file as it is now. A job keeps the one that it was deployed with. */
    TableGroup group;

    /** How many times a table has been dropped. A job from before then has parked it for good. */
    int drops;

    private final List<TableGroup> files;
    final List<SimulatedTable> tables = new ArrayList<>();
    final List<Checkpoint> completed = new ArrayList<>();
    /** All that has happened, for a failure's report. */
    final List<String> log = new ArrayList<>();

    long checkpoints;

    /** When the source has committed its latest record, of any table. */
    long sourceTime = Micros.of(Fact.instant(1000));

    private final List<SimulatedJob> jobs = new ArrayList<>();
    private final List<SimulatedCommand> commands = new ArrayList<>();
    private boolean faulty = true;
    /** The failure that an operation of the store is to have, once so many others have passed. */
    private RuntimeException nextFailure;

    private int operationsBeforeFailure;
    private boolean needsCommand;
    private int ids;

    Simulation(long seed) {
        random = new Random(new SplittableRandom(seed).nextLong());
        scheduler = new Scheduler(random);
        scheduler.lateness = 3000;
        int kind = random.nextInt(6);
        sink = kind == 0;
        policy = random.nextInt(5) == 0
                ? StatePolicy.DEFAULT
                : new StatePolicy(
                        new Trimming(1 + random.nextInt(2), random.nextInt(2) * 3000L),
                        random.nextBoolean() ? 0 : Long.MAX_VALUE,
                        random.nextInt(2) * 1000L,
                        0);
        Shape plain = sink ? Shape.PLAIN : Shape.random(random).filtered(random);
        Shape shape = plain.debezium() && random.nextInt(4) > 0 ? plain.withCompleteSnapshots() : plain;
        String name = kind < 3 ? "shop.a" : "shop.*";
        files = Stream.of(false, true)
                .map(textual -> GROUPS.computeIfAbsent(
                        "kafka: {bootstrap.servers: '127.0.0.1:1'}\ntables: {" + name + ": {topic: " + name + ", "
                                + shape.settings(textual) + "}}",
                        yaml -> Specs.pipeline(yaml, Map.of()).groups().get(0)))
                .toList();
        group = files.get(0);
        for (String table : kind < 3 ? List.of("shop.a") : List.of("shop.a", "shop.b")) {
            tables.add(new SimulatedTable(table, group.table(), shape, sink, random, () -> ++sourceTime));
        }
    }

    void run() {
        deploy(Checkpoint.empty(0), tables, TakeoverPolicy.RESPECT);
        for (int events = 10 + random.nextInt(20); events > 0; events--) {
            act();
            scheduler.runFor(random.nextInt(random.nextInt(8) == 0 ? 20_000 : 2500));
        }
        log("the faults end");
        faulty = false;
        nextFailure = null;
        scheduler.lateness = 0;
        settle();
        // Further changes to most keys bring out any timeline that is wrong.
        tables.forEach(table -> table.send(3 * SimulatedTable.KEYS));
        settle();
        for (SimulatedTable table : tables) {
            table.assertKept();
            Erasures erased = table.tables.find().scanJournal().erasures();
            assertThat(job().attempt.keys(table.name))
                    .as("the keys in the state of %s", table.name)
                    .noneMatch(erased::covers);
        }
    }

    SimulatedTable table(String name) {
        return tables.stream()
                .filter(table -> table.name.equals(name))
                .findAny()
                .orElseThrow();
    }

    String newId(String kind) {
        return kind + " " + ++ids;
    }

    void log(String event) {
        log.add(scheduler.now + " ms: " + event);
    }

    /** Whether a fault happens that has a chance of one in so many. */
    boolean fault(int oneIn) {
        return faulty && random.nextInt(oneIn) == 0;
    }

    /** Records are JSON. Now and then one cannot be read until a command has had the table, which parks a pattern's table. */
    Payloads payloads() {
        return new Payloads() {
            @Override
            public Datum value(Message message) {
                if (tables.size() > 1 && fault(400)) {
                    needsCommand = true;
                    throw new UserException("A record is refused.");
                }
                return JSON.value(message);
            }

            @Override
            public Object key(Message message) {
                return JSON.key(message);
            }
        };
    }

    /** Comes before each operation of a process on a store. Other tasks may run there, and the operation may fail. */
    void before(Operation operation, Scheduler.Host host, Runnable checkCancelled) {
        if (operation == Operation.HEARTBEAT || operation == Operation.DELETE) {
            if (!host.alive) {
                throw new Scheduler.Killed();
            } else if (operation == Operation.HEARTBEAT && fault(50)) {
                throw new UncheckedIOException(new IOException("A heartbeat is lost"));
            }
            return;
        }
        if (random.nextInt(operation == Operation.ANSWER ? 2 : 6) == 0) {
            scheduler.interleave();
        }
        host.goOn();
        checkCancelled.run();
        if (nextFailure != null && --operationsBeforeFailure < 0) {
            RuntimeException failure = nextFailure;
            nextFailure = null;
            log(operation + " fails: " + failure.getMessage());
            throw failure;
        }
    }

    /** Whether a job may end for good with this failure: only if another job, or a command that takes over, has been started; or if it has been taken for dead by a drop. */
    boolean mayEnd(UserException failure) {
        boolean rivalled =
                jobs.size() > 1 || commands.stream().anyMatch(command -> command.takeover == TakeoverPolicy.REPLACE);
        return (rivalled && (failure instanceof TakenOverException || failure instanceof RetryableException))
                || (drops > 0
                        && failure.getMessage()
                                .matches(".* (has been dropped|does not exist yet|has been taken over).*"))
                || failure instanceof TableCommitter.CompactedException;
    }

    private SimulatedJob job() {
        return jobs.get(jobs.size() - 1);
    }

    private void act() {
        SimulatedJob job = job();
        SimulatedTable table = tables.get(random.nextInt(tables.size()));
        Attempt attempt = job.attempt;
        int choice = random.nextInt(26);
        if (job.ended) {
            redeploy();
        } else if (choice < 9) {
            table.send(1 + random.nextInt(8));
        } else if (choice < 13) {
            TakeoverPolicy takeover = random.nextInt(8) == 0 ? TakeoverPolicy.REPLACE : TakeoverPolicy.RESPECT;
            commands.add(new SimulatedCommand(
                    this,
                    table,
                    takeover,
                    random.nextInt(6) == 0 ? SimulatedCommand.Kind.REBUILD : SimulatedCommand.Kind.AMEND));
        } else if (choice > 23 && !sink) {
            boolean drop = choice == 25 && random.nextBoolean();
            group = drop ? group : files.get(1 - files.indexOf(group));
            commands.add(new SimulatedCommand(
                    this,
                    table,
                    TakeoverPolicy.RESPECT,
                    drop ? SimulatedCommand.Kind.DROP : SimulatedCommand.Kind.MIGRATE));
        } else if (choice < 15) {
            nextFailure = random.nextBoolean()
                    ? new UnreachableException("The store is down.")
                    : new NotFoundException("A file is gone");
            operationsBeforeFailure = random.nextInt(20);
        } else if (choice == 15) {
            log("another engine compacts " + table.name);
            table.tables.compactHistory();
        } else if (choice == 16) {
            commands.stream()
                    .filter(SimulatedCommand::isRunning)
                    .findFirst()
                    .ifPresent(command -> disturb(command.host));
        } else if (choice == 17) {
            redeploy();
        } else if (attempt == null) {
            table.send(1);
        } else if (choice < 20) {
            log("Flink restarts the job");
            job.restart();
        } else if (choice < 23) {
            disturb(attempt.host);
            if (!attempt.host.alive || random.nextBoolean()) {
                job.replaceProcess();
            }
        } else {
            log("the job is to stop with a savepoint");
            attempt.stop();
        }
    }

    /** Kills a process, or freezes it, often for longer than its heartbeat may be silent. */
    private void disturb(Scheduler.Host host) {
        if (random.nextBoolean()) {
            log("a process is killed");
            host.alive = false;
        } else {
            long millis = random.nextInt(90_000);
            log("a process freezes for " + millis + " ms");
            host.freeze(millis);
        }
    }

    /** Starts a new job, mostly in place of the last and from its last checkpoint. A sink can start from no other. */
    private void redeploy() {
        SimulatedJob old = job();
        boolean beside = !old.ended && !sink && random.nextInt(3) == 0;
        if (!beside) {
            old.end(false);
        }
        int choice = sink ? 0 : random.nextInt(4);
        Checkpoint from = choice < 2 || completed.isEmpty()
                ? old.last
                : choice == 2 ? completed.get(random.nextInt(completed.size())) : Checkpoint.empty(0);
        deploy(
                from,
                tables.subList(0, random.nextInt(4) == 0 ? 1 : tables.size()),
                beside || random.nextInt(4) == 0 ? TakeoverPolicy.REPLACE : TakeoverPolicy.RESPECT);
    }

    private void deploy(Checkpoint from, List<SimulatedTable> some, TakeoverPolicy takeover) {
        jobs.add(new SimulatedJob(this, some, from, takeover));
    }

    /** Does only what an operator would have to: ends surplus jobs, starts one if none has all tables and today's pipeline file, and runs the command that a refusal asks for. */
    private void settle() {
        long end = scheduler.now + PATIENCE_MILLIS;
        jobs.subList(0, jobs.size() - 1).forEach(job -> job.end(false));
        while (job().attempt == null
                || !job().group.equals(group)
                || job().drops != drops
                || commands.stream().anyMatch(SimulatedCommand::isRunning)
                || !tables.stream()
                        .allMatch(table -> table.isCaughtUp()
                                && table.isCompleteThrough(sourceTime)
                                && table.tables.follow(group.table().definition()))) {
            assertThat(scheduler.now)
                    .as("the time at which a table is still waiting")
                    .isLessThan(end);
            List<SimulatedTable> unmigrated = tables.stream()
                    .filter(table -> !table.tables.follow(group.table().definition()))
                    .toList();
            if (!unmigrated.isEmpty() && commands.stream().noneMatch(SimulatedCommand::isRunning)) {
                unmigrated.forEach(table -> commands.add(
                        new SimulatedCommand(this, table, TakeoverPolicy.RESPECT, SimulatedCommand.Kind.MIGRATE)));
            } else if (job().ended
                    || !job().group.equals(group)
                    || job().drops != drops
                    || job().tables.size() < tables.size()
                    || tables.stream().anyMatch(job()::isReplacedAt)) {
                job().end(false);
                deploy(job().last, tables, TakeoverPolicy.RESPECT);
            } else if (needsCommand && commands.stream().noneMatch(SimulatedCommand::isRunning)) {
                needsCommand = false;
                tables.forEach(table -> commands.add(
                        new SimulatedCommand(this, table, TakeoverPolicy.RESPECT, SimulatedCommand.Kind.REBUILD)));
            } else {
                tables.stream().filter(table -> table.ends().sum() == 0).forEach(table -> table.send(1));
            }
            scheduler.runFor(2000);
        }
    }
}
