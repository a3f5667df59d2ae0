package io.annals.core.bytes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Origin;
import io.annals.core.row.Key;
import io.annals.core.timeline.HistoryRow;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** Reads and writes the pieces that records are made of, between tasks and in spill files. */
public final class Wire {
    private Wire() {}

    /** Writes bytes, or null, behind a length that takes one byte where it can. */
    public static void writeBytes(DataOutput out, byte @Nullable [] bytes) throws IOException {
        int tag = bytes == null ? 0 : bytes.length + 1;
        if (tag < 255) {
            out.writeByte(tag);
        } else {
            out.writeByte(255);
            out.writeInt(tag);
        }
        if (bytes != null) {
            out.write(bytes);
        }
    }

    public static byte @Nullable [] readBytesOrNull(DataInput in) throws IOException {
        int tag = in.readUnsignedByte();
        if (tag == 0) {
            return null;
        }
        byte[] bytes = new byte[(tag < 255 ? tag : in.readInt()) - 1];
        in.readFully(bytes);
        return bytes;
    }

    public static byte[] readBytes(DataInput in) throws IOException {
        return requireNonNull(readBytesOrNull(in));
    }

    public static void writeText(DataOutput out, @Nullable String text) throws IOException {
        writeBytes(out, text == null ? null : text.getBytes(UTF_8));
    }

    public static @Nullable String readTextOrNull(DataInput in) throws IOException {
        byte[] bytes = readBytesOrNull(in);
        return bytes == null ? null : new String(bytes, UTF_8);
    }

    public static String readText(DataInput in) throws IOException {
        return requireNonNull(readTextOrNull(in));
    }

    public static void writeRow(HistoryRow row, DataOutput out) throws IOException {
        writeBytes(out, row.key().bytes());
        out.writeLong(row.start());
        out.writeLong(row.end());
        writeBytes(out, row.row());
    }

    public static HistoryRow readRow(DataInput in) throws IOException {
        return new HistoryRow(new Key(readBytes(in)), in.readLong(), in.readLong(), readBytes(in));
    }

    public static void writeEntry(JournalEntry entry, DataOutput out) throws IOException {
        Origin origin = entry.origin();
        writeText(out, entry.kind().label());
        out.writeLong(origin.epoch());
        out.writeInt(origin.load());
        writeText(out, origin.source());
        out.writeInt(origin.partition());
        out.writeLong(origin.position());
        out.writeLong(origin.recordedAt());
        out.writeLong(entry.time());
        out.writeLong(entry.until());
        writeBytes(out, entry.sequence());
        writeText(out, entry.log());
        writeBytes(out, entry.row());
        writeText(out, entry.note());
        writeText(out, entry.raw());
    }

    public static JournalEntry readEntry(DataInput in) throws IOException {
        return new JournalEntry(
                JournalEntry.Kind.ofLabel(readText(in)),
                new Origin(in.readLong(), in.readInt(), readText(in), in.readInt(), in.readLong(), in.readLong()),
                in.readLong(),
                in.readLong(),
                readBytes(in),
                readTextOrNull(in),
                readBytesOrNull(in),
                readTextOrNull(in),
                readTextOrNull(in));
    }

    /** Writes a value. */
    public interface Writing<T> extends Serializable {
        void write(T value, DataOutput out) throws IOException;
    }

    /** Reads what a {@link Writing} wrote. */
    public interface Parsing<T> extends Serializable {
        T read(DataInput in) throws IOException;
    }
}
