package io.annals.connectors.formats;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the records of a load are. */
public sealed interface LoadKind extends Serializable {
    /** What the journal calls it. */
    default String label() {
        return this instanceof Extract ? "extract" : this instanceof Versions ? "versions" : "changes";
    }

    /** The fields that say when a row was valid, and are no data. */
    default List<String> validity() {
        return List.of();
    }

    /** Changes, each with its own time. */
    record Changes() implements LoadKind {}

    /** Changes, at a given time unless they have their own. */
    record ChangesAt(@JsonProperty("at") long time) implements LoadKind {}

    /**
     * All the keys that existed at a time.
     *
     * @param scope as {@link Scope#hex}
     */
    record Extract(
            @JsonProperty("time") long time,

            @JsonProperty("scope") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String scope)
            implements LoadKind {
        public Extract(long time) {
            this(time, null);
        }
    }

    /**
     * Another tool's history, with its validity in two fields.
     *
     * @param own the names of the table's validity columns, which are no data either
     */
    record Versions(
            @JsonProperty("from") String from,
            @JsonProperty("to") String to,
            @JsonIgnore List<String> own) implements LoadKind {
        @Override
        public List<String> validity() {
            return Stream.concat(Stream.of(from, to), own.stream()).toList();
        }
    }
}
