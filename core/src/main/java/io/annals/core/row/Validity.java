package io.annals.core.row;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The columns that say when a version held.
 *
 * @param keyId the column with an id of the key alone
 * @param writtenAt the column that says when a row was written
 * @param openEnd the end that an open version is stored with; {@link Micros#NONE} stores null
 */
public record Validity(
        String from,
        String to,
        @Nullable String current,
        @Nullable String versionId,
        @Nullable String keyId,
        @Nullable String writtenAt,
        long openEnd)
        implements Serializable {
    public List<String> names() {
        return Stream.of(from, to, current, versionId, keyId, writtenAt)
                .filter(Objects::nonNull)
                .toList();
    }

    /** The two columns that every history has, under the given names. */
    public static Validity of(String from, String to) {
        return new Validity(from, to, null, null, null, null, Micros.NONE);
    }

    /** Whether it has the columns that a history has, and at most adds the time of writing, which may be null in earlier rows. */
    public boolean canFollow(Validity stored) {
        String written = stored.writtenAt == null ? null : writtenAt;
        return stored.equals(new Validity(from, to, current, versionId, keyId, written, stored.openEnd));
    }

    public Validity withOpenEnd(long other) {
        return new Validity(from, to, current, versionId, keyId, writtenAt, other);
    }
}
