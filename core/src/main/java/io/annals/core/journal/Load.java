package io.annals.core.journal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.core.row.Micros;
import io.annals.core.row.Scope;
import java.io.Serializable;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One load of a table.
 *
 * @param time an extract's time, or {@link Micros#NONE}
 */
public record Load(int number, long epoch, long recordedAt, long time, Details details) implements ControlEntry {
    public static final String DATABASE = "database";
    public static final String OVERRIDE = "override";

    /** The order of extracts. Of those at one time that speak of a key, the last counts. */
    public static final Comparator<Load> ORDER =
            Comparator.comparingLong(Load::time).thenComparingInt(Load::rank).thenComparingInt(Load::number);

    /**
     * The note of a load's entry in the journal.
     *
     * @param content changes, {@link #OVERRIDE}, extract, versions, or {@link #DATABASE} for an extract that was read from there
     * @param fingerprint a hash of the settings that the files were read with. In formats 1 and 2 it covers their content too.
     * @param digest a hash of all files' content, which only format 2 kept
     * @param scope that of an extract which is not of all keys, as {@link Scope#hex}
     * @param ownTime whether an extract's rows count at their own times
     * @param dating how an extract has got its time; unknown in formats 1 and 2
     * @param readings one for each file; none in formats 1 and 2
     * @param unchanged files of earlier loads that the command read with these settings, and skipped since that changed nothing
     * @param unsettledFrom for a read of a live database: the earliest time that a transaction can have which the read did not see
     */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Details(
            @JsonProperty("content") String content,
            @JsonProperty("files") List<String> files,
            @JsonProperty("fingerprint") String fingerprint,

            @JsonProperty("digest") @Nullable String digest,

            @JsonProperty("records") long records,
            @JsonProperty("rejects") long rejects,

            @JsonProperty("scope") @Nullable String scope,

            @JsonProperty("ownTime") @JsonInclude(JsonInclude.Include.NON_DEFAULT)
            boolean ownTime,

            @JsonProperty("dating") @Nullable Dating dating,

            @JsonProperty("readings") @JsonInclude(JsonInclude.Include.NON_EMPTY)
            List<Reading> readings,

            @JsonProperty("unchanged") @JsonInclude(JsonInclude.Include.NON_EMPTY)
            List<Unchanged> unchanged,

            @JsonProperty("unsettledFrom") @Nullable Long unsettledFrom)
            implements Serializable {
        public Details {
            readings = requireNonNullElse(readings, List.of());
            unchanged = requireNonNullElse(unchanged, List.of());
        }
    }

    /**
     * How an extract has got its time.
     *
     * @param zone the table's time zone then
     * @param byPath whether the time was in the files' paths
     */
    public record Dating(
            @JsonProperty("zone") String zone,
            @JsonProperty("byPath") boolean byPath) implements Serializable {}

    /**
     * How a load has read one of its files.
     *
     * @param digest a hash of the file's content, of the fields that its folders give it, and of {@code --at}
     * @param size the bytes of that content, by which the file is known again once lines have been added to it
     * @param replaces the earlier readings of the same file, oldest first, which no longer count while this one does
     * @param rank the one among them whose rank this one keeps, or null if there are none
     * @param restores whether the changes that had been retracted from them count again
     */
    public record Reading(
            @JsonProperty("digest") String digest,
            @JsonProperty("size") long size,

            @JsonProperty("replaces") @JsonInclude(JsonInclude.Include.NON_EMPTY)
            List<FileId> replaces,

            @JsonProperty("rank") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            FileId rank,

            @JsonProperty("restores") @JsonInclude(JsonInclude.Include.NON_DEFAULT)
            boolean restores)
            implements Serializable {
        public Reading {
            replaces = requireNonNullElse(replaces, List.of());
        }

        /** The reading just before this one, or null if this is the file's first. */
        public @Nullable FileId previous() {
            return replaces.isEmpty() ? null : replaces.get(replaces.size() - 1);
        }
    }

    /** A reading, and the {@linkplain Reading#digest digest} that its file has turned out to have. */
    public record Unchanged(
            @JsonProperty("reading") FileId reading,
            @JsonProperty("digest") String digest) implements Serializable {}

    /** The origin of the load as a whole, which names no file. */
    @Override
    public Origin origin() {
        return new Origin(epoch, number, Origin.WHOLE_LOAD, 0, 0, recordedAt);
    }

    /** The origin of one of its files' entries, but for their lines. */
    public Origin origin(int file) {
        return new Origin(epoch, number, details.files.get(file), file, 0, recordedAt);
    }

    public List<FileId> files() {
        return IntStream.range(0, details.files.size())
                .mapToObj(file -> new FileId(number, file))
                .toList();
    }

    /** The number of the load whose rank an extract has: its own, or that of its first reading. */
    public int rank() {
        int rank = number;
        for (Reading reading : details.readings) {
            rank = reading.rank == null ? rank : Math.min(rank, reading.rank.load());
        }
        return rank;
    }

    public Scope scope() {
        return Scope.parse(details.scope);
    }

    /** Whether both loads are extracts of the same time and scope, so that only one of them counts. */
    public boolean hasPlaceOf(Load other) {
        return isExtract() && time == other.time && Objects.equals(details.scope, other.details.scope);
    }

    /** Whether both are extracts of one scope and one local time, which a change of the time zone has made two instants. */
    public boolean hasLocalTimeOf(Load other) {
        return details.dating != null
                && other.details.dating != null
                && time != other.time
                && !details.dating.zone.equals(other.details.dating.zone)
                && localTime().equals(other.localTime())
                && Objects.equals(details.scope, other.details.scope);
    }

    /** The time of an extract that has a {@link Dating}, in the zone that it was loaded under. */
    public LocalDateTime localTime() {
        return LocalDateTime.ofInstant(Micros.instant(time), ZoneId.of(requireNonNull(details.dating).zone));
    }

    public boolean isExtract() {
        return time != Micros.NONE;
    }

    public Load counted(long records, long rejects) {
        return with(details.files, records, rejects, details.scope);
    }

    /** The same load, without the paths of some of its files, and with another form of its scope. */
    public Load withoutPaths(Predicate<FileId> erased, Scope scope) {
        List<String> paths = files().stream()
                .map(file -> erased.test(file) ? Origin.ERASED : details.files.get(file.file()))
                .toList();
        return with(paths, details.records, details.rejects, scope.hex());
    }

    /** The same load, with other forms of its paths and its scope. */
    public Load with(UnaryOperator<String> path, Scope scope) {
        return with(details.files.stream().map(path).toList(), details.records, details.rejects, scope.hex());
    }

    private Load with(List<String> files, long records, long rejects, @Nullable String scope) {
        Details changed = new Details(
                details.content,
                files,
                details.fingerprint,
                details.digest,
                records,
                rejects,
                scope,
                details.ownTime,
                details.dating,
                details.readings,
                details.unchanged,
                details.unsettledFrom);
        return new Load(number, epoch, recordedAt, time, changed);
    }
}
