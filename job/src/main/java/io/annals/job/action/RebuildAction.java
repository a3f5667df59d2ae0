package io.annals.job.action;

import io.annals.connectors.kafka.Topics;
import io.annals.core.replay.ReplayCounts;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import org.jspecify.annotations.Nullable;

/** Makes histories agree with their journals. */
public record RebuildAction(ActionContext context) {
    /** {@code from} says where the next job begins to read. */
    public void run(@Nullable String from) {
        Pipeline pipeline = context.pipeline();
        for (TableSpec table : pipeline.tables()) {
            StartPoint start = from == null || table.topics().isEmpty()
                    ? null
                    : StartPoint.of(table, Topics.describe(pipeline.kafka(), table.topics()), from);
            try (CommandSession session = CommandSession.begin(context, "rebuild", pipeline.locate(table)::open)) {
                if (start != null) {
                    start.apply(session.writer(), context.listener());
                }
                ReplayCounts counts = session.rebuild();
                boolean agreed = counts.differences() == 0;
                context.say(table.name() + ": "
                        + (agreed ? "the history already agrees with the journal." : counts.describe()));
                context.listener().report(table.name(), counts.figures());
            }
        }
    }
}
