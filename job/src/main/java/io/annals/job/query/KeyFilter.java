package io.annals.job.query;

import static java.util.stream.Collectors.joining;

import io.annals.core.problem.UsageException;
import io.annals.core.row.Key;
import io.annals.core.row.KeySelection;
import io.annals.core.row.Scope;
import io.annals.core.row.TableSchema;
import io.annals.job.pipeline.TableSpec;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The values that {@code --key} gives for some or all of a key's columns. */
public final class KeyFilter {
    private final TableSchema tableSchema;
    private final ColumnValues values;

    /** Reads the pairs of the form COLUMN=VALUE that an option gives. */
    public KeyFilter(String option, TableSpec table, TableSchema tableSchema, List<String> pairs) {
        this.tableSchema = tableSchema;
        this.values = new ColumnValues(option, table, tableSchema, pairs, true);
    }

    public boolean isWhole() {
        return values.indexes().size() == tableSchema.keyColumns().size();
    }

    /** The one key that is meant. */
    public Key whole() {
        if (!isWhole()) {
            Stream<String> options = tableSchema.keyNames().stream().map(name -> "--key " + name + "=VALUE");
            throw new UsageException("This needs one whole key: " + options.collect(joining(" ")) + ".");
        }
        return scope().values();
    }

    /** The same keys as {@link #scope}. A whole key is listed, so that a scan passes over the files of other key groups. */
    public KeySelection selection() {
        return isWhole() ? new KeySelection.Listed(Set.of(whole())) : scope();
    }

    /** The keys that have the given values: all keys, if none is given. */
    public Scope scope() {
        return new Scope(
                values.of(Arrays.stream(tableSchema.keyIndexes()).boxed().toList()));
    }
}
