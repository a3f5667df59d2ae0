package io.annals.job.action;

import io.annals.core.timeline.Edit;
import java.util.function.Consumer;

/** Whether a command commits what it works out. */
public sealed interface WriteMode {
    /** It does. */
    record Commit() implements WriteMode {}

    /** It changes nothing, and tells of each version that would change. */
    record DryRun(Consumer<Edit> edits) implements WriteMode {}
}
