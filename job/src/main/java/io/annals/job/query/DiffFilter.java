package io.annals.job.query;

import io.annals.connectors.formats.value.BadRecordException;
import io.annals.core.problem.UsageException;
import io.annals.job.pipeline.Spelling;
import java.util.BitSet;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Picks the items of a {@link Diff} that are listed: all that differ, or those that one bar of its {@link DiffSummary} counts. */
public final class DiffFilter implements DiffCounter {
    private BiPredicate<String, BitSet> differences = (change, changed) -> false;
    private LongPredicate times = time -> false;
    private Predicate<BitSet> versions = changed -> false;
    private boolean picked;

    /** Reads a bar's name, such as {@code column=tier}, which an option gives. Without one, it picks all that differ. */
    public DiffFilter(String option, Diff diff, @Nullable String bar) {
        if (bar == null) {
            differences = (change, changed) -> true;
            return;
        }
        String[] parts = bar.split("=", 2);
        String value = parts.length == 2 ? parts[1] : "";
        List<String> columns =
                diff.tableSchema().columns().stream().map(NestedField::name).toList();
        if (parts[0].equals(DiffSummary.CHANGE)) {
            String wanted = diff.changes().get(indexOf(option, value, diff.changes()));
            differences = (change, changed) -> change.equals(wanted);
        } else if (parts[0].equals(DiffSummary.COLUMN)) {
            int column = indexOf(option, value, columns);
            differences = (change, changed) -> changed.get(column);
        } else if (parts[0].equals(DiffSummary.VERSIONS) && diff instanceof DiffQuery) {
            int column = indexOf(option, value, columns);
            versions = changed -> changed.get(column);
        } else {
            times = TimeHistogram.bar(parts[0], value)
                    .orElseThrow(() -> new UsageException(option
                            + " takes a bar of the summary, such as change=added, column=NAME or month=2024-01, and "
                            + BadRecordException.show(bar) + " is none."));
        }
    }

    private static int indexOf(String option, String value, List<String> choices) {
        if (!choices.contains(value)) {
            throw new UsageException(option + ": no bar is named " + BadRecordException.show(value) + ". "
                    + Spelling.hint(value, choices));
        }
        return choices.indexOf(value);
    }

    @Override
    public void difference(String change, BitSet changed) {
        picked |= differences.test(change, changed);
    }

    @Override
    public void change(long time) {
        picked |= times.test(time);
    }

    @Override
    public void opened(BitSet changed) {
        picked |= versions.test(changed);
    }

    @Override
    public boolean endItem() {
        boolean listed = picked;
        picked = false;
        return listed;
    }
}
