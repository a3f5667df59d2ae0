package io.annals.core.row;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The columns that say when a version held.
 *
 * @param openEnd the end that an open version is stored with; {@link Micros#NONE} stores null
 */
public record Validity(
        String from,
        String to,
        @Nullable String current,
        @Nullable String versionId,
        long openEnd) implements Serializable {
    public List<String> names() {
        return Stream.of(from, to, current, versionId).filter(Objects::nonNull).toList();
    }
}
