package io.annals.job.source;

import io.annals.core.Pools;
import io.annals.core.bytes.ByteCursor;
import io.annals.core.bytes.Encoding;
import io.annals.core.bytes.Sorter;
import io.annals.core.row.Key;
import io.annals.store.data.KeyGroups;
import io.annals.store.feed.SnapshotDiff;
import io.annals.store.history.RowIdentifier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Sorts the rows by which two snapshots differ, in bounded memory, and hands them over key by key. */
final class KeyDiffs implements SnapshotDiff.Output, AutoCloseable {
    /** A row that was added or, without cells, removed. One with neither cells nor a start says that its key has been sent. */
    private record Item(Key key, @Nullable Long start, long end, byte @Nullable [] cells) {
        static final Encoding<Item> ENCODING = new Encoding<>(Item::write, Item::read);

        private void write(ByteCursor out) {
            out.writeBytes(key.bytes());
            out.writeByte(start == null ? 0 : 1);
            if (start != null) {
                out.writeLong(start);
            }
            out.writeLong(end);
            out.writeBytes(cells);
        }

        private static Item read(ByteCursor in) {
            return new Item(
                    new Key(in.readBytes()),
                    in.readByte() == 0 ? null : in.readLong(),
                    in.readLong(),
                    in.readBytesOrNull());
        }
    }

    private final KeyGroups groups;
    private final boolean whole;
    private final Sorter<Item> items;
    private @Nullable KeyDiff current;

    /** If it is {@code whole}, it gets all rows of the groups, and all keys that have been sent. */
    KeyDiffs(KeyGroups groups, boolean whole, Sorter.Budget budget) {
        this.groups = groups;
        this.whole = whole;
        this.items = new Sorter<>(Item.ENCODING, budget);
    }

    @Override
    public void added(RowIdentifier row, byte[] cells) {
        add(new Item(row.key(), row.start(), row.end(), cells));
    }

    @Override
    public void removed(Key key, long start) {
        add(new Item(key, start, 0, null));
    }

    void sent(Key key) {
        add(new Item(key, null, 0, null));
    }

    void drain(Consumer<KeyDiff> out) {
        items.drain(item -> {
            if (current != null && !current.key().equals(item.key)) {
                out.accept(current);
                current = null;
            }
            if (current == null) {
                KeyDiff.Extent ofWhole = item.start == null ? KeyDiff.Extent.ALL : KeyDiff.Extent.NEW;
                current = new KeyDiff(item.key, whole ? ofWhole : KeyDiff.Extent.TOUCHED);
            }
            if (item.start != null && item.cells != null) {
                current.rows().put(item.start, new KeyDiff.Row(item.start, item.end, item.cells));
            } else if (item.start != null) {
                current.removed().add(item.start);
            }
        });
        if (current != null) {
            out.accept(current);
        }
    }

    @Override
    public void close() {
        items.close();
    }

    /** A key's bytes alone sort before those with a start, so the note that it has been sent comes first. */
    private void add(Item item) {
        Pools.stopIfInterrupted();
        if (groups.contains(item.key)) {
            items.add(item.start == null ? item.key.bytes() : item.key.then(item.start), item);
        }
    }
}
