package io.annals.job.output;

import io.annals.core.Clock;
import io.annals.core.problem.Secrets;
import io.annals.job.engine.ProgressListener;
import io.annals.job.text.SafeText;
import java.io.PrintWriter;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;

/** Standard error: messages, and a line of progress below them. */
public final class Console implements ProgressListener {
    private static final long QUIET_MILLIS = 10_000;
    private static final String CLEAR_LINE = "\r\u001b[K";

    private static final String LINE_UP = "\u001b[A";

    private final PrintWriter out;
    private final PrintWriter err;
    private final boolean terminal;
    private final BooleanSupplier wantsStop;
    private final Summary summary = new Summary();
    private Secrets secrets = Secrets.NONE;
    private long progressAt = Clock.SYSTEM.steadyMillis();
    private int drawn;
    private String pipeline = "PIPELINE";

    public Console(PrintWriter out, PrintWriter err, boolean terminal, BooleanSupplier wantsStop) {
        this.out = out;
        this.err = err;
        this.terminal = terminal;
        this.wantsStop = wantsStop;
    }

    /** From here on, the commands that messages advise name this pipeline file. */
    public synchronized void namePipeline(String file) {
        pipeline = file.matches("[\\w./-]+") ? file : "\"" + file.replaceAll("[\"$`\\\\]", "\\\\$0") + "\"";
    }

    public synchronized void hide(Secrets known) {
        secrets = known;
    }

    @Override
    public synchronized void say(String message) {
        summary.addMessage(print(message));
    }

    @Override
    public synchronized void report(String table, Map<String, ?> figures) {
        summary.add(table, figures);
    }

    /** Says why the command has failed. */
    public synchronized void fail(String message, boolean retryable) {
        summary.fail(print(message), retryable);
    }

    public synchronized void printSummary(String command) {
        summary.print(command, out);
    }

    /** A message as users should get it: without secrets, and with the pipeline file's name. */
    public synchronized String worded(String message) {
        return secrets.hide(message.replaceAll("('annals \\w+ )PIPELINE", "$1" + Matcher.quoteReplacement(pipeline)));
    }

    private String print(String message) {
        clear();
        out.flush();
        String worded = worded(message);
        err.println(SafeText.lines(worded));
        err.flush();
        return worded;
    }

    /** On a terminal the line is redrawn, with wrapping off. In a log it is added now and then. */
    @Override
    public synchronized void progress(String status) {
        if (terminal) {
            clear();
            err.print("\u001b[?7l" + status + "\u001b[?7h");
            err.flush();
            drawn = (int) status.lines().count();
        } else if (Clock.SYSTEM.steadyMillis() - progressAt > QUIET_MILLIS) {
            progressAt = Clock.SYSTEM.steadyMillis();
            print(status.replace("\n", ", "));
        }
    }

    @Override
    public boolean wantsStop() {
        return wantsStop.getAsBoolean();
    }

    public synchronized void clear() {
        if (drawn > 0) {
            err.print(CLEAR_LINE + (LINE_UP + CLEAR_LINE).repeat(drawn - 1));
            err.flush();
            drawn = 0;
        }
    }
}
