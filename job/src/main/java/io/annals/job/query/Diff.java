package io.annals.job.query;

import io.annals.core.row.TableSchema;
import java.util.List;

/** A comparison of a history at two times, or with a tag. */
public sealed interface Diff permits DiffQuery, RestatementQuery {
    String ADDED = "added";
    String REMOVED = "removed";

    TableSchema tableSchema();

    /** The words for what can have become of a key or a version. */
    List<String> changes();

    DiffSummary summary();

    void list(DiffFilter only, ResultWriter out);
}
