package io.annals.testing.simulation;

import io.annals.connectors.source.SourceCommand;
import io.annals.core.row.Key;
import io.annals.job.stream.commit.TableGroupController;
import io.annals.job.stream.protocol.Notice;
import io.annals.job.stream.protocol.NoticeBoard;
import io.annals.job.stream.protocol.StreamItem;
import io.annals.job.stream.protocol.TableGroupSpec;
import io.annals.job.stream.protocol.TaskReport;
import io.annals.job.stream.protocol.TaskRuntime;
import io.annals.job.stream.read.TableGroupReader;
import io.annals.job.stream.timeline.TimelineTask;
import io.annals.store.HistoryStore;
import io.annals.store.TableState;
import io.annals.store.data.KeyGroups;
import io.annals.store.memory.MemoryStore;
import io.annals.testing.simulation.Scheduler.Lane;
import io.annals.testing.simulation.Scheduler.Task;
import io.annals.testing.simulation.SimulatedJob.Checkpoint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;

/**
 * One start of a job's tasks, in one process, with a parallelism of its own. It connects the product's readers, timeline subtasks and
 * committer as Flink does: by channels that keep their order, aligned barriers, and coordinators.
 */
final class Attempt {
    private static final MetricGroup METRICS = new UnregisteredMetricsGroup();

    final Scheduler.Host host;
    final int parallelism;

    private final SimulatedJob job;
    private final Simulation simulation;
    private final Scheduler scheduler;
    private final Random random;
    private final TableGroupSpec spec;
    private final NoticeBoard board = new NoticeBoard();
    private final List<Task> tasks = new ArrayList<>();
    private final List<SimulatedReader> readers = new ArrayList<>();
    private final List<Timelines> subtasks = new ArrayList<>();
    private final Inputs committer;
    private final Lane coordinator;
    private final Set<String> reading = new HashSet<>();
    private TableGroupController controller;
    /** The checkpoint that is being taken, and whether the job stops with it. */
    private Checkpoint taking;

    private boolean stopWanted;
    private boolean stopping;
    private boolean committerStopped;
    private boolean cancelled;
    private int open;

    Attempt(SimulatedJob job, Scheduler.Host host) {
        this.job = job;
        this.host = host;
        simulation = job.simulation;
        scheduler = simulation.scheduler;
        random = simulation.random;
        parallelism = 1 + random.nextInt(3);
        spec = new TableGroupSpec(job.group, job.identity, job.planned, job, this::store);
        committer = new Inputs(newTask());
        coordinator = scheduler.new Lane(newTask());
    }

    void start() {
        simulation.log(
                job.identity.id() + " starts from checkpoint " + job.last.id() + ", with parallelism " + parallelism);
        Map<String, TableState> restored = new HashMap<>();
        job.last.committer().stream()
                .map(TableState::fromNamedBytes)
                .forEach(table -> restored.put(table.getKey(), table.getValue()));
        try {
            controller = new TableGroupController(
                    spec,
                    runtime(Runnable::run),
                    restored,
                    notice -> coordinator.add(() -> post(notice)),
                    command -> coordinator.add(() -> tellReaders(command)));
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        for (int index = 0; index < parallelism; index++) {
            subtasks.add(new Timelines(index));
            readers.add(new SimulatedReader(
                    this,
                    index,
                    scheduler.new Lane(newTask()),
                    new TableGroupReader(spec, simulation.payloads(), runtime(Runnable::run)),
                    job));
        }
        committer.mailbox.repeat(200, guarded(() -> {
            if (!committerStopped) {
                controller.tick();
            }
        }));
        coordinator.repeat(500 + random.nextInt(2000), this::triggerCheckpoint);
    }

    HistoryStore store(String table) {
        return new MemoryStore(
                simulation.table(table).tables,
                job.group.table().definition().named(table),
                operation -> simulation.before(operation, host, () -> {
                    if (cancelled
                            && operation != MemoryStore.Operation.HEARTBEAT
                            && operation != MemoryStore.Operation.DELETE) {
                        throw new CancellationException();
                    }
                }));
    }

    /** The job stops with its next checkpoint, as with a savepoint. */
    void stop() {
        stopWanted = true;
    }

    /** The tasks take no further work, and each closes once it has returned from its call. */
    void cancel(boolean stopped) {
        if (!cancelled) {
            cancelled = true;
            tasks.forEach(task -> task.ended = true);
            closeWhenIdle(committer.task, () -> controller.close(stopped));
            subtasks.forEach(subtask -> closeWhenIdle(subtask.inputs.task, subtask.timelines::close));
        }
    }

    boolean isClosed() {
        return cancelled && open == 0;
    }

    boolean isStopping() {
        return stopping;
    }

    /** The keys that a table has timelines for. */
    List<Key> keys(String table) {
        return subtasks.stream()
                .flatMap(subtask -> Stream.generate(
                                subtask.state.keys(spec.policy().statePrefix(table)))
                        .takeWhile(some -> !some.isEmpty()))
                .flatMap(List::stream)
                .toList();
    }

    /** Sends a reader's elements to the subtasks that have their keys. */
    void emit(int reader, List<StreamItem> items) {
        Map<Integer, List<StreamItem>> bySubtask = new TreeMap<>();
        items.forEach(item -> bySubtask
                .computeIfAbsent(
                        KeyGroups.groupOf(item.key()) * parallelism / KeyGroups.COUNT, any -> new ArrayList<>())
                .add(item));
        bySubtask.forEach((index, own) -> {
            Timelines subtask = subtasks.get(index);
            subtask.inputs.channels.get(reader).add(guarded(() -> own.forEach(subtask.timelines::process)));
        });
    }

    /** Sends a reader's barrier. If the reader has not {@code taken} part in the checkpoint, the barrier says that it is aborted. */
    void emitBarrier(int reader, Checkpoint checkpoint, boolean taken) {
        subtasks.forEach(subtask ->
                subtask.inputs.sendBarrier(reader, taken, complete -> subtask.snapshot(checkpoint, complete)));
    }

    /** A task may hear that a checkpoint has been aborted before its barrier comes, and then skips it. */
    boolean takesPart() {
        return stopping || !simulation.fault(40);
    }

    /** Work whose failure is the task's. */
    Runnable guarded(Runnable work) {
        return () -> {
            try {
                work.run();
            } catch (RuntimeException e) {
                if (!cancelled) {
                    job.fail(this, e);
                }
            }
        };
    }

    /** The JobManager drops what a replaced process sends. */
    private boolean isCurrent() {
        return job.attempt == this;
    }

    private void post(Notice notice) {
        if (isCurrent()) {
            board.handleEventFromOperator(0, 0, notice);
            subtasks.forEach(Timelines::fetchNotices);
            if (notice instanceof Notice.Read read && simulation.sink) {
                readers.forEach(reader -> reader.startQuery(read));
            }
        }
    }

    private void tellReaders(SourceCommand command) {
        if (isCurrent() && command instanceof SourceCommand.Read read) {
            reading.add(read.table());
            readers.forEach(reader -> reader.read(read));
        } else if (isCurrent() && command instanceof SourceCommand.Pause pause && reading.remove(pause.table())) {
            readers.forEach(reader -> reader.pause(pause.table()));
        }
    }

    /** Flink takes no checkpoint while a sink's query is held up, since that task is still opening. */
    private void triggerCheckpoint() {
        if (isCurrent() && taking == null && readers.stream().allMatch(SimulatedReader::isOpen)) {
            stopping = stopWanted;
            taking = Checkpoint.empty(++simulation.checkpoints);
            readers.forEach(reader -> reader.barrier(taking));
        }
    }

    private void snapshotCommitter(Checkpoint checkpoint, boolean allTaken) {
        boolean taken = allTaken && takesPart();
        if (taken) {
            if (simulation.sink) {
                controller.onWatermark(
                        simulation.tables.get(0).watermark(checkpoint.positions(), simulation.sourceTime));
            }
            controller.prepareCommit(checkpoint.id());
            controller.state().forEach((table, state) -> checkpoint.committer().add(state.toBytes(table)));
            committerStopped = stopping;
        }
        coordinator.add(() -> finish(checkpoint, taken && (stopping || !simulation.fault(12))));
    }

    /** The notice of a complete checkpoint may be lost, but not that of the savepoint with which a job stops. */
    private void finish(Checkpoint checkpoint, boolean complete) {
        taking = stopping ? taking : null;
        if (!isCurrent() || !complete) {
            return;
        }
        job.last = checkpoint;
        simulation.completed.add(checkpoint);
        subtasks.forEach(subtask ->
                subtask.inputs.mailbox.add(guarded(() -> subtask.timelines.checkpointComplete(checkpoint.id()))));
        if (stopping || !simulation.fault(10)) {
            boolean last = stopping;
            committer.mailbox.add(guarded(() -> {
                controller.commitUpTo(checkpoint.id(), last);
                simulation.tables.forEach(SimulatedTable::assertComplete);
                if (last && isCurrent()) {
                    job.end(true);
                }
            }));
        }
    }

    private void closeWhenIdle(Task task, Runnable close) {
        open++;
        Lane closing = scheduler.new Lane(new Task(host));
        closing.add(new Runnable() {
            @Override
            public void run() {
                if (task.busy) {
                    scheduler.after(10, () -> closing.add(this));
                } else {
                    close.run();
                    open--;
                }
            }
        });
    }

    private Task newTask() {
        tasks.add(new Task(host));
        return tasks.get(tasks.size() - 1);
    }

    private TaskRuntime runtime(Executor workers) {
        return new TaskRuntime(host.process, workers, Runnable::run, METRICS);
    }

    /** A task's mailbox, and its channel from each subtask of the operator before it. */
    private final class Inputs {
        final Task task;
        final Lane mailbox;
        final List<Lane> channels;
        private boolean allTaken = true;

        Inputs(Task task) {
            this.task = task;
            mailbox = scheduler.new Lane(task);
            channels = Stream.generate(() -> scheduler.new Lane(task))
                    .limit(parallelism)
                    .toList();
        }

        /** A channel is blocked from its barrier until all channels have had theirs. */
        void sendBarrier(int channel, boolean taken, Consumer<Boolean> aligned) {
            channels.get(channel).add(guarded(() -> {
                channels.get(channel).blocked = true;
                allTaken &= taken;
                if (channels.stream().allMatch(each -> each.blocked)) {
                    boolean complete = allTaken;
                    allTaken = true;
                    channels.forEach(each -> each.blocked = false);
                    aligned.accept(complete);
                }
            }));
        }
    }

    /** A timeline subtask. */
    private final class Timelines {
        final Inputs inputs = new Inputs(newTask());
        final MemoryTimelines state;
        final TimelineTask timelines;
        private final int index;
        private final Lane fetching = scheduler.new Lane(newTask());
        private long fetched;
        private boolean hearing;

        Timelines(int index) {
            this.index = index;
            state = new MemoryTimelines().add(job.last.timelines(), KeyGroups.ofSubtask(index, parallelism));
            // With a small heap, rounds come between checkpoints, and a catch-up has no room to list the touched keys.
            long heap = random.nextBoolean() ? 1 << 20 : 400 + random.nextInt(3000);
            TimelineTask.Subtask subtask = new TimelineTask.Subtask(
                    index,
                    parallelism,
                    this::inMailbox,
                    () -> heap,
                    FileUtils.getTempDirectory(),
                    (key, change, timeline) -> {},
                    simulation.policy);
            timelines = new TimelineTask(
                    new TimelineTask.Context(spec, runtime(this::inBackground), subtask, state, this::report));
            inputs.mailbox.repeat(1000, guarded(timelines::tick));
        }

        /** It gets only the latest notice on each subject, so a late fetch misses those that have been replaced. */
        void fetchNotices() {
            fetching.add(() -> {
                NoticeBoard.Posted posted = board.after(fetched);
                fetched = posted.number();
                hearing = true;
                posted.notices().forEach(timelines::hear);
                hearing = false;
            });
        }

        void snapshot(Checkpoint checkpoint, boolean allTaken) {
            boolean taken = allTaken && takesPart();
            if (taken) {
                timelines.endPart(checkpoint.id());
                if (stopping) {
                    timelines.sweepBeforeStop(Long.MAX_VALUE);
                }
                checkpoint.timelines().add(state, KeyGroups.ALL);
            }
            committer.sendBarrier(index, taken, complete -> snapshotCommitter(checkpoint, complete));
        }

        private void report(TaskReport report) {
            committer.channels.get(index).add(guarded(() -> {
                if (!committerStopped) {
                    controller.accept(report);
                }
            }));
        }

        /** The work starts only while the subtask is not in a call, since it could not wait for that call to return. */
        private void inBackground(Runnable work) {
            Lane thread = scheduler.new Lane(newTask());
            thread.add(() -> {
                if (inputs.task.busy) {
                    scheduler.after(10, () -> inBackground(work));
                } else if (!cancelled) {
                    work.run();
                }
            });
        }

        /** A catch-up waits for the mailbox, so its work is done at once, though other tasks and this one's barriers may come first. */
        private void inMailbox(Runnable work) {
            if (hearing) {
                inputs.mailbox.add(guarded(work));
                return;
            }
            scheduler.interleave();
            host.goOn();
            if (cancelled) {
                throw new RejectedExecutionException();
            }

            scheduler.runAs(inputs.task, guarded(work));
        }
    }
}
