package io.annals.job.action;

import io.annals.core.timeline.Edit;
import java.util.function.Consumer;

/** Whether a command commits what it works out. */
public sealed interface WriteMode {
    /** The command commits. */
    record Commit() implements WriteMode {}

    /** The command changes nothing, and reports each version that would change. */
    record DryRun(Consumer<Edit> edits) implements WriteMode {}
}
