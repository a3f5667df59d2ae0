package io.annals.core;

import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The time, and waiting for it to pass. Code that acts on time is given one, so that a test can decide what time it is. */
public interface Clock {
    /** The only code that reads the system's time. */
    Clock SYSTEM = new Clock() {
        @Override
        public long micros() {
            Instant now = Instant.now();
            return TimeUnit.SECONDS.toMicros(now.getEpochSecond()) + now.getNano() / 1000;
        }

        @Override
        public long millis() {
            return System.currentTimeMillis();
        }

        @Override
        public long steadyMillis() {
            return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
        }

        @Override
        public void sleep(long millis) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
            Pools.stopIfInterrupted();
        }
    };

    /** The time of day, in microseconds since 1970. It jumps when someone sets the machine's clock. */
    long micros();

    default long millis() {
        return micros() / 1000;
    }

    /** Milliseconds since an arbitrary start. It never jumps, so it is the one for measuring how long something takes. */
    long steadyMillis();

    /** Throws {@link java.util.concurrent.CancellationException} if the thread is interrupted. */
    void sleep(long millis);
}
