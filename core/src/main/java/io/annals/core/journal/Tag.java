package io.annals.core.journal;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Tracking;
import io.annals.core.row.Validity;
import java.io.Serializable;
import java.util.List;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Names what a table held when the tag was made: the entries of all earlier epochs, under the tracking of that time. A later entry with
 * the same name and no tracking removes the tag.
 */
public record Tag(Origin origin, Details details) implements ControlEntry {
    /**
     * The note of its entry in the journal.
     *
     * @param through the time up to which a change of the tagged versions counts as a restatement
     */
    public record Details(
            @JsonProperty("name") String name,
            @JsonProperty("through") long through,
            @JsonProperty("tracking") @Nullable Tracking tracking)
            implements Serializable {}

    public String name() {
        return details.name;
    }

    /** Whether the table had an entry when it was tagged. */
    public boolean covers(Origin entry) {
        return entry.epoch() < origin.epoch();
    }

    /** Today's columns under the tracking that the tag has. A column that has been added since is null in all entries that the tag covers. */
    public TableSchema schema(TableSchema today) {
        Tracking then = requireNonNull(details.tracking);
        Validity names = today.validity();
        Validity validity = names == null ? null : names.withOpenEnd(then.openEnd());
        List<String> untracked = today.columns().stream()
                .map(NestedField::name)
                .filter(name -> !then.tracked().contains(name))
                .toList();
        return new TableSchema(
                today.struct(),
                today.keyNames(),
                validity,
                then.withColumns(then.tracked(), untracked, then.dropped()));
    }
}
