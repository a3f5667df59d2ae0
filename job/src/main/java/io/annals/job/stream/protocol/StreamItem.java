package io.annals.job.stream.protocol;

import io.annals.core.bytes.ByteCursor;
import io.annals.core.bytes.Encoding;
import io.annals.core.journal.Decoded;
import io.annals.core.row.Key;
import io.annals.job.operator.WireType;
import io.annals.store.catalog.TableFailure;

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

    /** A truncate or a table of the source, for whichever subtask has the key. It is journaled as an entry like any other. */
    record Control(int tableId, @Override Key key, Decoded entry) implements StreamItem {}

    /** One of so many readers has emitted nothing of a table since a checkpoint's barrier. Whichever subtask gets this passes it on. */
    record Paused(@Override String table, long checkpoint, int readers) implements StreamItem, TaskReport {}

    /** A reader cannot go on with a table, and emits nothing more of it. This is passed on too. */
    record ReadFailed(@Override String table, TableFailure failure) implements StreamItem, TaskReport {}

    private static void write(StreamItem item, ByteCursor out) {
        if (item instanceof Entry entry) {
            out.writeByte(0);
            Entry.ENCODING.writer().write(entry, out);
        } else if (item instanceof Control control) {
            out.writeByte(1);
            out.writeVarint(control.tableId);
            out.writeBytes(control.key.bytes());
            Decoded.write(control.entry, out);
        } else if (item instanceof Paused paused) {
            out.writeByte(2);
            out.writeText(paused.table);
            out.writeVarint(paused.checkpoint);
            out.writeVarint(paused.readers);
        } else if (item instanceof ReadFailed failed) {
            out.writeByte(3);
            out.writeText(failed.table);
            out.writeText(failed.failure.reason());
            out.writeByte(failed.failure.lasting() ? 1 : 0);
        }
    }

    private static StreamItem read(ByteCursor in) {
        return switch (in.readByte()) {
            case 0 -> Entry.ENCODING.reader().read(in);
            case 1 -> new Control((int) in.readVarint(), new Key(in.readBytes()), Decoded.read(in));
            case 2 -> new Paused(in.readText(), in.readVarint(), (int) in.readVarint());
            default -> new ReadFailed(in.readText(), new TableFailure(in.readText(), in.readByte() == 1));
        };
    }
}
