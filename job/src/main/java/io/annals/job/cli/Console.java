package io.annals.job.cli;

import io.annals.connectors.Secrets;
import io.annals.job.flow.Listener;
import java.util.concurrent.TimeUnit;

/** Standard error: messages, and a line of progress below them. */
final class Console implements Listener {
    private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final String CLEAR_LINE = "\r\u001b[K";

    private final Host host;
    private Secrets secrets = Secrets.NONE;
    private long progressAt = System.nanoTime();
    private boolean drawn;

    Console(Host host) {
        this.host = host;
    }

    synchronized void hide(Secrets known) {
        secrets = known;
    }

    @Override
    public synchronized void say(String message) {
        clear();
        host.out().flush();
        host.err().println(SafeText.lines(secrets.hide(message)));
        host.err().flush();
    }

    /** On a terminal the line is redrawn, with wrapping off. In a log it is added now and then. */
    @Override
    public synchronized void progress(String status) {
        if (host.terminal()) {
            host.err().print(CLEAR_LINE + "\u001b[?7l" + status + "\u001b[?7h");
            host.err().flush();
            drawn = true;
        } else if (System.nanoTime() - progressAt > QUIET_NANOS) {
            progressAt = System.nanoTime();
            say(status);
        }
    }

    @Override
    public boolean wantsStop() {
        return host.wantsStop().getAsBoolean();
    }

    synchronized void clear() {
        if (drawn) {
            host.err().print(CLEAR_LINE);
            host.err().flush();
            drawn = false;
        }
    }
}
