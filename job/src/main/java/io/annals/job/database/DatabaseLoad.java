package io.annals.job.database;

import io.annals.core.problem.UsageException;
import io.annals.core.problem.UserException;
import io.annals.job.engine.ProgressListener;
import io.annals.job.load.LoadPlan;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Takes an extract of each of a pipeline's chosen tables from its database. All are read at one moment, and then each is loaded by itself. */
public record DatabaseLoad(Pipeline pipeline, ProgressListener listener) {
    /** Hands over the plan of each table's load. One that is refused does not keep the others from being loaded. */
    public void run(Consumer<LoadPlan> load) {
        try (DatabaseRead read = new DatabaseRead(pipeline, table -> true, true, listener)) {
            Optional.ofNullable(read.moment().doubt())
                    .ifPresent(advice -> listener.say(
                            "Warning: Annals cannot tell which transactions this read has missed, so it leaves alone each key that"
                                    + " the stream has changed in the hour before it. " + advice));
            List<String> failures = new ArrayList<>(read.failures());
            for (DatabaseRead.Rows rows : read.tables()) {
                try {
                    load(read, rows, load);
                } catch (UserException e) {
                    if (read.tables().size() == 1 && failures.isEmpty()) {
                        throw e;
                    }
                    failures.add(rows.table().name() + ": "
                            + String.valueOf(e.getMessage())
                                    .replace("Nothing was loaded.", "Nothing of this table was loaded."));
                }
            }
            if (!failures.isEmpty()) {
                throw new UserException(String.join("\n", failures)
                        + (failures.size() - read.failures().size()
                                        < read.tables().size()
                                ? "\nThe other tables have been loaded."
                                : ""));
            }
        }
    }

    private void load(DatabaseRead read, DatabaseRead.Rows rows, Consumer<LoadPlan> load) {
        TableSpec table = rows.table();
        boolean streamed = !table.topics().isEmpty();
        if (table.options().until() != null || (streamed && table.options().hasOwnTimes())) {
            throw new UsageException(table.name() + " has "
                    + (table.options().until() != null ? "'until'" : "a topic and 'extract-rows: own-time'")
                    + ", which does not go with --database. Pick the other tables with --table.");
        } else if (streamed && !rows.source().exists() && rows.spooled().rows() == 0) {
            // It may have no topic yet. No job would then move its complete_through, and that would hold 'wait' back.
            listener.say(table.name() + " is empty in the database, and will be created with its first record.");
            return;
        }
        LoadPlan plan = read.plan(pipeline, rows);
        if (streamed) {
            plan.setUnsettledFrom(read.moment().unsettledFrom());
        }
        load.accept(plan);
    }
}
