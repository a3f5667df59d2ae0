package io.annals.job.stream.protocol;

import io.annals.core.bytes.ByteCursor;
import io.annals.core.bytes.Encoding;
import io.annals.core.journal.Decoded;
import io.annals.core.row.Key;
import io.annals.job.operator.WireType;

/** What goes from a reader to the timelines. A table's id is a number that the committer has given it, until the next restart. */
public sealed interface StreamItem {
    WireType<StreamItem> TYPE = new WireType<>(StreamItem.class, new Encoding<>(StreamItem::write, StreamItem::read));

    /** The key that picks the subtask. */
    default Key key() {
        return Key.NONE;
    }

    /**
     * An entry, which stays packed until its round.
     *
     * @param schema the id of the journal's schema that it was decoded to
     */
    record Entry(int tableId, int schema, @Override Key key, byte[] packed) implements StreamItem {
        public static final Encoding<Entry> ENCODING = new Encoding<>(
                (entry, out) -> {
                    out.writeVarint(entry.tableId);
                    out.writeVarint(entry.schema);
                    out.writeBytes(entry.key.bytes());
                    out.writeBytes(entry.packed);
                },
                in -> new Entry((int) in.readVarint(), (int) in.readVarint(), new Key(in.readBytes()), in.readBytes()));
    }

    /** A truncate, or a note on the source's tables or snapshots, for whichever subtask has the key. It is journaled as an entry like any other. */
    record Control(int tableId, @Override Key key, Decoded entry) implements StreamItem {}

    /** A reader's report to the committer. Whichever subtask gets it passes it on. */
    record Report(TaskReport report) implements StreamItem {}

    private static void write(StreamItem item, ByteCursor out) {
        if (item instanceof Entry entry) {
            out.writeByte(0);
            Entry.ENCODING.writer().write(entry, out);
        } else if (item instanceof Control control) {
            out.writeByte(1);
            out.writeVarint(control.tableId);
            out.writeBytes(control.key.bytes());
            Decoded.write(control.entry, out);
        } else {
            out.writeByte(2);
            TaskReport.ENCODING.writer().write(((Report) item).report, out);
        }
    }

    private static StreamItem read(ByteCursor in) {
        return switch (in.readByte()) {
            case 0 -> Entry.ENCODING.reader().read(in);
            case 1 -> new Control((int) in.readVarint(), new Key(in.readBytes()), Decoded.read(in));
            default -> new Report(TaskReport.ENCODING.reader().read(in));
        };
    }
}
