package io.annals.job.stream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.connectors.WireType;
import io.annals.core.bytes.Wire;
import io.annals.core.journal.JournalEntry;
import io.annals.core.row.Key;
import io.annals.core.row.TableSchema;
import io.annals.core.timeline.Change;
import io.annals.core.timeline.Version;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/**
 * A change on its way to its key's timeline.
 *
 * @param takenBack whether it is a row that a changelog takes back
 */
public record KeyedChange(Key key, long time, Change change, boolean takenBack) {
    public static final WireType<KeyedChange> TYPE =
            new WireType<>(KeyedChange.class, KeyedChange::write, KeyedChange::read);

    /** The change that an entry makes. Its kind must be one that {@link JournalEntry.Kind#isChange is a change}. */
    public static KeyedChange of(JournalEntry entry, TableSchema tableSchema) {
        byte[] row = requireNonNull(entry.row());
        Change.Kind kind = switch (entry.kind()) {
            case VERSION_END -> Change.Kind.VERSION_END;
            case SNAPSHOT_READ -> Change.Kind.READ;
            default -> Change.Kind.PLAIN;
        };
        // An imported version's end is an entry of its own, which a retraction can take back.
        long until = entry.kind() == JournalEntry.Kind.VERSION ? Version.OPEN : entry.until();
        Change change = new Change(
                kind,
                until,
                entry.sequence(),
                entry.origin().rank(),
                entry.kind().isGone() ? null : row,
                entry.log() == null ? null : new Change.Logged(entry.log().getBytes(UTF_8), entry.time()));
        return new KeyedChange(tableSchema.keyOf(row), entry.time(), change, entry.raw() != null);
    }

    public void write(DataOutput out) throws IOException {
        boolean ends = change.until() != Version.OPEN;
        Wire.writeBytes(out, key.bytes());
        out.writeLong(time);
        Change.Logged logged = change.logged();
        out.writeByte(change.kind().code() * 8 + (logged != null ? 4 : 0) + (takenBack ? 2 : 0) + (ends ? 1 : 0));
        if (ends) {
            out.writeLong(change.until());
        }
        Wire.writeBytes(out, change.sequence());
        Wire.writeBytes(out, change.origin());
        Wire.writeBytes(out, change.row());
        if (logged != null) {
            Wire.writeBytes(out, logged.log());
        }
    }

    public static KeyedChange read(DataInput in) throws IOException {
        Key key = new Key(Wire.readBytes(in));
        long time = in.readLong();
        int flags = in.readByte();
        long until = flags % 2 == 1 ? in.readLong() : Version.OPEN;
        return new KeyedChange(
                key,
                time,
                new Change(
                        Change.Kind.ofCode(flags / 8),
                        until,
                        Wire.readBytes(in),
                        Wire.readBytes(in),
                        Wire.readBytesOrNull(in),
                        (flags & 4) != 0 ? new Change.Logged(Wire.readBytes(in), time) : null),
                (flags & 2) != 0);
    }
}
