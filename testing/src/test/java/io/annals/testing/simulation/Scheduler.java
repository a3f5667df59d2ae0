package io.annals.testing.simulation;

import io.annals.core.Clock;
import io.annals.store.heartbeat.WriterProcess;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;

/**
 * Runs all tasks of a simulation in one thread, in an order that its seed alone decides. Work waits in {@link Lane lanes}, each of which
 * keeps its order, as a network channel or a mailbox does. Code that would block runs other tasks meanwhile, inside its own call.
 */
final class Scheduler {
    /** Later than the time of any change. */
    private static final long START = Instant.parse("2025-01-01T00:00:00Z").toEpochMilli();

    /** Ends the code of a process that has been killed. It is an error, so that the product does not handle it. */
    static final class Killed extends Error {
        Killed() {
            super(null, null, false, false);
        }
    }

    /** A process, with a clock of its own. */
    final class Host implements Clock {
        final WriterProcess process;
        boolean alive = true;
        long frozenUntil;

        private final long skew = random.nextInt(8) == 0 ? random.nextLong(-100_000, 100_000) : 0;

        Host() {
            Lane timer = new Lane(new Task(this));
            WriterProcess.Id id = new WriterProcess.Id("host", ++hosts, 1, null);
            process = new WriterProcess(id, this, (task, delay) -> after(delay, () -> timer.add(task)));
        }

        @Override
        public long micros() {
            return 1000 * (START + now + skew);
        }

        @Override
        public long steadyMillis() {
            return now;
        }

        @Override
        public void sleep(long millis) {
            long end = now + millis;
            after(millis, () -> {});
            runUntil(() -> now >= end);
            goOn();
        }

        /** Returns once the process is not frozen, and throws if it has been killed. */
        void goOn() {
            runUntil(() -> !alive || now >= frozenUntil);
            if (!alive) {
                throw new Killed();
            }
        }

        void freeze(long millis) {
            frozenUntil = Math.max(frozenUntil, now + millis);
            after(millis, () -> {});
        }
    }

    /** A thread. It does one thing at a time. */
    static final class Task {
        final Host host;
        boolean busy;
        boolean ended;

        Task(Host host) {
            this.host = host;
        }
    }

    /** Work for a task, in order. */
    final class Lane implements Executor {
        private final Task task;
        private final Deque<Runnable> waiting = new ArrayDeque<>();
        /** Set while the lane waits for the other inputs' barriers. */
        boolean blocked;

        private long lateUntil;

        Lane(Task task) {
            this.task = task;
        }

        void add(Runnable work) {
            if (waiting.isEmpty()) {
                active.add(this);
                if (lateness > 0 && random.nextInt(40) == 0) {
                    long delay = random.nextInt(lateness);
                    lateUntil = now + delay;
                    after(delay, () -> {});
                }
            }
            waiting.add(work);
        }

        @Override
        public void execute(Runnable work) {
            add(work);
        }

        /** Adds the work again and again, each time a while after it was last done. */
        void repeat(long millis, Runnable work) {
            add(() -> {
                work.run();
                after(millis, () -> repeat(millis, work));
            });
        }

        private boolean isReady() {
            return !blocked && !task.busy && now >= lateUntil && now >= task.host.frozenUntil;
        }
    }

    private record Timer(long time, long number, Runnable work) {}

    final Random random;
    long now;
    /** The longest that a message is held up, in milliseconds. */
    int lateness;
    /** How many tasks are in the middle of a call. */
    int depth;

    private final PriorityQueue<Timer> timers =
            new PriorityQueue<>(Comparator.comparingLong(Timer::time).thenComparingLong(Timer::number));
    private final List<Lane> active = new ArrayList<>();
    private long scheduled;
    private int hosts;

    Scheduler(Random random) {
        this.random = random;
    }

    /** The work belongs to no task, and must not block. */
    void after(long millis, Runnable work) {
        timers.add(new Timer(now + millis, scheduled++, work));
    }

    void runUntil(BooleanSupplier done) {
        while (!done.getAsBoolean()) {
            step();
        }
    }

    void runFor(long millis) {
        long end = now + millis;
        after(millis, () -> {});
        runUntil(() -> now >= end);
    }

    /** Lets other tasks take a few steps in the middle of this one's call. */
    void interleave() {
        for (int steps = depth < 4 ? random.nextInt(30) : 0; steps > 0; steps--) {
            step();
        }
    }

    /** Does some work as a task that is not busy. */
    void runAs(Task task, Runnable work) {
        task.busy = true;
        depth++;
        try {
            work.run();
        } catch (Killed e) {
            if (task.host.alive) {
                throw e;
            }
        } finally {
            depth--;
            task.busy = false;
        }
    }

    private void step() {
        active.removeIf(lane -> lane.task.ended || !lane.task.host.alive);
        Lane chosen = null;
        int ready = 0;
        for (Lane lane : active) {
            chosen = lane.isReady() && random.nextInt(++ready) == 0 ? lane : chosen;
        }
        if (chosen != null && (timers.isEmpty() || random.nextInt(25) > 0)) {
            Runnable work = chosen.waiting.remove();
            if (chosen.waiting.isEmpty()) {
                active.remove(chosen);
            }
            runAs(chosen.task, work);
        } else if (!timers.isEmpty()) {
            Timer next = timers.remove();
            now = Math.max(now, next.time);
            next.work.run();
        }
    }
}
