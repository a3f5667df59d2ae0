package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.WireType;
import io.annals.core.bytes.Wire;
import io.annals.core.row.Key;
import io.annals.core.timeline.Edit;
import io.annals.core.timeline.HistoryRow;
import io.annals.core.timeline.Version;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A row of the history that goes, one that comes, or one that takes the other's place. */
public record Upsert(@Nullable HistoryRow old, @Nullable HistoryRow now) implements Serializable {
    public static final WireType<Upsert> TYPE = new WireType<>(Upsert.class, Upsert::write, Upsert::read);

    /** Ends a round, within which no row is touched twice. */
    public static final Upsert END_OF_ROUND = new Upsert(null, null);

    static Upsert of(Key key, Edit edit) {
        return new Upsert(row(key, edit.before()), row(key, edit.after()));
    }

    static @Nullable HistoryRow row(Key key, @Nullable Version version) {
        return version == null ? null : new HistoryRow(key, version.start(), version.end(), version.row());
    }

    public Edit edit() {
        return new Edit(subject().start(), version(old), version(now));
    }

    /** The row as it will be or, if it goes, as it was. */
    public HistoryRow subject() {
        return now != null ? now : requireNonNull(old);
    }

    public void write(DataOutput out) throws IOException {
        for (HistoryRow row : Arrays.asList(old, now)) {
            out.writeBoolean(row != null);
            if (row != null) {
                Wire.writeRow(row, out);
            }
        }
    }

    public static Upsert read(DataInput in) throws IOException {
        return new Upsert(in.readBoolean() ? Wire.readRow(in) : null, in.readBoolean() ? Wire.readRow(in) : null);
    }

    private static @Nullable Version version(@Nullable HistoryRow row) {
        return row == null ? null : new Version(row.start(), row.end(), row.row());
    }
}
