package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.HistoryTables;

/** Whether a writer may claim a table now. One that never may gets an exception. */
public sealed interface Admission {
    Admission GRANTED = new Granted();

    /** It may claim the table as it has just seen it. */
    record Granted() implements Admission {}

    /** It should look again soon. */
    record Waiting(String reason) implements Admission {}

    /** A command waits for another, and for a job to hand the table over. */
    static Admission ofCommand(HistoryTables tables, TakeoverPolicy takeover) {
        Writers writers = new Writers(tables);
        if (writers.isDropping()) {
            return new Waiting("a refused first load to remove it");
        }
        Beat other =
                takeover == TakeoverPolicy.REPLACE ? null : writers.current().orElse(null);
        if (other == null || other.state() == Beat.State.YIELDED) {
            return GRANTED;
        } else if (other.state() == Beat.State.INTERRUPTED) {
            return waitingForSilence(other);
        } else if (other.role() == Beat.Role.COMMAND) {
            return waitingForCommand(other);
        } else if (other.role() == Beat.Role.JOB) {
            return new Waiting("its job, " + other.describe() + ", to hand it over at the next checkpoint");
        }
        throw writers.refusal(other, "add --take-over");
    }

    static Waiting waitingForCommand(Beat command) {
        return new Waiting("a command, " + command.describe() + ", to finish");
    }

    static Waiting waitingForSilence(Beat job) {
        return new Waiting(
                "a job, " + job.describe() + ", to come back or to stay silent for " + Beat.SILENCE.toSeconds() + " s");
    }
}
