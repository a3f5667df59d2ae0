package io.annals.store;

import io.annals.core.Clock;

/** A clock that moves only when a test moves it, or sleeps. */
public class FakeClock implements Clock {
    /** The time of day at its start, in milliseconds. */
    public static final long START = 1_700_000_000_000L;

    public long elapsed;

    @Override
    public long micros() {
        return (START + elapsed) * 1000;
    }

    @Override
    public long steadyMillis() {
        return elapsed;
    }

    @Override
    public void sleep(long millis) {
        elapsed += millis;
    }
}
