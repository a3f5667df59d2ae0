package io.annals.job.stream;

import io.annals.core.bytes.ByteCursor;
import io.annals.core.bytes.Encoding;
import io.annals.core.journal.Decoded;
import io.annals.core.row.Key;
import io.annals.job.operator.WireType;

/** What goes from a reader to the timelines. */
public sealed interface StreamItem {
    WireType<StreamItem> TYPE = new WireType<>(StreamItem.class, new Encoding<>(StreamItem::write, StreamItem::read));

    Key key();

    /** An entry, which stays packed until its round. */
    record Entry(@Override Key key, byte[] packed) implements StreamItem {
        static final Encoding<Entry> ENCODING = new Encoding<>(
                (entry, out) -> {
                    out.writeBytes(entry.key.bytes());
                    out.writeBytes(entry.packed);
                },
                in -> new Entry(new Key(in.readBytes()), in.readBytes()));

        Decoded unpack() {
            return Decoded.read(new ByteCursor(packed));
        }
    }

    /** One of so many readers has emitted nothing since a checkpoint's barrier. Whichever subtask gets this passes it on. */
    record Paused(long checkpoint, int readers) implements StreamItem, TaskReport {
        @Override
        public Key key() {
            return Key.NONE;
        }
    }

    private static void write(StreamItem item, ByteCursor out) {
        out.writeVarint(item instanceof Paused paused ? paused.readers : 0);
        if (item instanceof Paused paused) {
            out.writeVarint(paused.checkpoint);
        } else {
            Entry.ENCODING.writer().write((Entry) item, out);
        }
    }

    private static StreamItem read(ByteCursor in) {
        int readers = (int) in.readVarint();
        return readers > 0
                ? new Paused(in.readVarint(), readers)
                : Entry.ENCODING.reader().read(in);
    }
}
