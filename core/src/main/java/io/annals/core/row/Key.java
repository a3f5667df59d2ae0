package io.annals.core.row;

import java.io.ByteArrayOutputStream;
import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Cells in a form whose bytes sort as the values do, first cell first and nulls first. It serves keys,
 * sequences and sort orders. A null is 0. A value is 1, its bytes, and 0, where the bytes 0 and 1 are
 * written as 1 1 and 1 2. State is partitioned by {@link #hashCode}, so neither may ever change.
 */
public record Key(byte[] bytes) implements Comparable<Key>, Serializable {
    /** Stands in where an entry has no key. It sorts before all others. */
    public static final Key NONE = new Key(new byte[0]);

    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

    /** The key made of all cells of a row. */
    public static Key of(byte[] row) {
        int length = 0;
        for (Cells cell = new Cells(row); cell.hasNext(); ) {
            cell.next();
            length += lengthOf(cell);
        }
        byte[] out = new byte[length];
        int size = 0;
        for (Cells cell = new Cells(row); cell.hasNext(); ) {
            cell.next();
            size = put(cell, out, size);
        }
        return new Key(out);
    }

    /** The key made of a row's cells at some places. */
    public static Key of(byte[] row, int[] places) {
        int length = 0;
        int withoutNulls = 0;
        for (int place : places) {
            Cells cell = Cells.at(row, place);
            length += lengthOf(cell);
            withoutNulls = cell.tag == Cells.NULL ? withoutNulls : length;
        }
        byte[] out = new byte[withoutNulls];
        for (int i = 0, size = 0; size < out.length; i++) {
            size = put(Cells.at(row, places[i]), out, size);
        }
        return new Key(out);
    }

    private static int lengthOf(Cells cell) {
        int length = cell.hasValue() ? 2 + cell.length() : 1;
        for (int i = cell.start, end = i + cell.length(); i < end; i++) {
            length += (cell.bytes[i] & ~1) == 0 ? 1 : 0;
        }
        return length;
    }

    /** Writes a cell into an array of zeros, and returns the place after it. */
    private static int put(Cells cell, byte[] out, int at) {
        int size = at;
        if (cell.hasValue()) {
            out[size++] = 1;
            for (int i = cell.start, end = i + cell.length(); i < end; i++) {
                byte next = cell.bytes[i];
                if (next == 0 || next == 1) {
                    out[size++] = 1;
                    next++;
                }
                out[size++] = next;
            }
        }
        return size + 1;
    }

    /** The row that {@link #of} was given. */
    public byte[] row() {
        RowBuilder row = new RowBuilder();
        ByteArrayOutputStream value = new ByteArrayOutputStream();
        ByteBuffer in = ByteBuffer.wrap(bytes);
        while (in.hasRemaining()) {
            if (in.get() == 0) {
                row.addNull();
                continue;
            }
            value.reset();
            for (byte next = in.get(); next != 0; next = in.get()) {
                value.write(next == 1 ? in.get() - 1 : next);
            }
            row.add(value.toByteArray());
        }
        return row.build();
    }

    /** These bytes and then a time's, which sort by key and then by time. */
    public byte[] then(long time) {
        byte[] both = Arrays.copyOf(bytes, bytes.length + Long.BYTES);
        LONG.set(both, bytes.length, time ^ Long.MIN_VALUE);
        return both;
    }

    /** Hands over the key and the time that {@link #then} has put together. */
    public static void split(byte[] both, ObjLongConsumer<Key> out) {
        int length = both.length - Long.BYTES;
        out.accept(new Key(Arrays.copyOf(both, length)), ByteBuffer.wrap(both).getLong(length) ^ Long.MIN_VALUE);
    }

    @Override
    public int compareTo(Key other) {
        return Arrays.compareUnsigned(bytes, other.bytes);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Key that && Arrays.equals(bytes, that.bytes);
    }

    @Override
    public int hashCode() {
        int hash = 0;
        for (byte next : bytes) {
            hash = hash * 0x01000193 + next;
        }
        return hash;
    }
}
