package io.annals.job.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.job.cli.common.Host;
import io.annals.job.embedded.EmbeddedEngine;
import io.annals.job.embedded.Logs;
import io.annals.job.embedded.ObjectStores;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Runs a command in this process, with Flink embedded. */
public final class Main {
    private static final int INTERRUPTED = 130;
    private static final AtomicBoolean STOP_WANTED = new AtomicBoolean();
    private static volatile boolean stoppable;

    private Main() {}

    public static void main(String[] args) throws ReflectiveOperationException {
        Logs.off();
        onSignal("INT");
        onSignal("TERM");
        AtomicReference<@Nullable EmbeddedEngine> engine = new AtomicReference<>();
        Host host = new Host(
                System.in,
                new PrintWriter(new FileOutputStream(FileDescriptor.out), false, UTF_8),
                new PrintWriter(System.err, true, UTF_8),
                Boolean.getBoolean("annals.terminal"),
                Path.of("").toAbsolutePath(),
                System.getenv(),
                pipeline -> ObjectStores.configure(pipeline.catalog().properties(), pipeline.flink()),
                pipeline -> requireNonNull(engine.updateAndGet(
                        started -> started == null ? new EmbeddedEngine(pipeline.flink()) : started)),
                Logs::toFile,
                () -> {
                    stoppable = true;
                    return STOP_WANTED.get();
                });
        Thread.currentThread().setUncaughtExceptionHandler(Main::crashed);
        int status = Cli.execute(host, args);
        EmbeddedEngine started = engine.get();
        if (started != null) {
            started.close();
        }
        System.exit(status);
    }

    /** Flink's threads would keep the process alive. */
    private static void crashed(Thread main, Throwable error) {
        try {
            main.getThreadGroup().uncaughtException(main, error);
        } finally {
            System.exit(Cli.FAILED);
        }
    }

    /**
     * A shutdown hook will not do: Flink's own hooks would pull its folders from under the last checkpoint. The
     * JDK's class for signals is open to all, but naming it in source draws a warning that cannot be switched off.
     */
    private static void onSignal(String name) throws ReflectiveOperationException {
        Class<?> signal = Class.forName("sun.misc.Signal");
        Class<?> handler = Class.forName("sun.misc.SignalHandler");
        Object ours = MethodHandleProxies.asInterfaceInstance(
                handler,
                MethodHandles.lookup()
                        .findStatic(Main.class, "signalled", MethodType.methodType(void.class, Object.class)));
        signal.getMethod("handle", signal, handler)
                .invoke(null, signal.getConstructor(String.class).newInstance(name), ours);
    }

    /** A job that is being watched stops cleanly. Anything else is safe to cut short, and so is that, the second time. */
    static void signalled(Object signal) {
        if (!stoppable || STOP_WANTED.getAndSet(true)) {
            System.exit(INTERRUPTED);
        }
    }
}
