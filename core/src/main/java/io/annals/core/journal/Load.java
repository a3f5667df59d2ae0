package io.annals.core.journal;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.annals.core.row.Micros;
import java.io.Serializable;
import java.util.List;

/**
 * One load of a table.
 *
 * @param time an extract's time, or {@link Micros#NONE}
 */
public record Load(int number, long epoch, long recordedAt, long time, Details details) implements ControlEntry {
    /**
     * The note of a load's entry in the journal.
     *
     * @param content changes, extract or versions
     * @param fingerprint a hash of the files' content and of how it was read
     */
    public record Details(
            @JsonProperty("content") String content,
            @JsonProperty("files") List<String> files,
            @JsonProperty("fingerprint") String fingerprint,
            @JsonProperty("records") long records,
            @JsonProperty("rejects") long rejects)
            implements Serializable {}

    @Override
    public Origin origin() {
        return origin(0);
    }

    public boolean isExtract() {
        return time != Micros.NONE;
    }

    /** The origin of a line of one of its files. Line 0 stands for the load as a whole. */
    public Origin origin(int file) {
        return new Origin(epoch, number, details.files.get(file), file, 0, recordedAt);
    }

    public Load counted(long records, long rejects) {
        return new Load(
                number,
                epoch,
                recordedAt,
                time,
                new Details(details.content, details.files, details.fingerprint, records, rejects));
    }
}
