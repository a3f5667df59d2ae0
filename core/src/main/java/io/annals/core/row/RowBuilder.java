package io.annals.core.row;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Writes a row cell by cell, in the form that {@link Cells} reads. */
public final class RowBuilder {
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

    private byte[] bytes = new byte[128];
    private int size;
    private int sizeWithoutNulls;

    public void addNull() {
        addTag(Cells.NULL, 0);
    }

    public void addAbsent() {
        addTag(Cells.ABSENT, 0);
    }

    /** Ends a row that leaves out all further columns, also those that are yet to be added. */
    public void addRestAbsent() {
        addTag(Cells.ABSENT, 1);
        bytes[size - 1] |= (byte) 0x80;
        bytes[size++] = 0;
    }

    public void addDropped() {
        addTag(Cells.DROPPED, 0);
    }

    public void add(Cells cell) {
        add(cell.tag, cell.bytes, cell.start, cell.length());
    }

    public void add(byte[] value) {
        add(Cells.VALUE + value.length, value, 0, value.length);
    }

    public void add(byte[] source, int start, int length) {
        add(Cells.VALUE + length, source, start, length);
    }

    /** Adds text if it is all ASCII, and returns whether it is. */
    public boolean addAscii(String text) {
        int before = size;
        int withoutNulls = sizeWithoutNulls;
        int length = text.length();
        addTag(Cells.VALUE + length, length);
        int all = 0;
        for (int i = 0; i < length; i++) {
            char next = text.charAt(i);
            all |= next;
            bytes[size + i] = (byte) next;
        }
        size = all < 0x80 ? size + length : before;
        sizeWithoutNulls = all < 0x80 ? size : withoutNulls;
        return all < 0x80;
    }

    /** Adds a whole number so that bytes sort as numbers do: a byte for sign and length, then the digits. */
    public void add(long value) {
        int length = (71 - Long.numberOfLeadingZeros(value < 0 ? ~value : value)) / 8;
        reserve(2 + Long.BYTES);
        bytes[size] = (byte) (Cells.VALUE + 1 + length);
        bytes[size + 1] = (byte) (value < 0 ? 0x7F - length : 0x80 + length);
        LONG.set(bytes, size + 2, value << (Long.SIZE - Byte.SIZE * length));
        size += 2 + length;
        sizeWithoutNulls = size;
    }

    /** The same form as for a long, so that widening a decimal changes no row. */
    public void add(BigInteger value) {
        if (value.bitLength() < Long.SIZE) {
            add(value.longValue());
            return;
        }
        int length = (value.bitLength() + 7) / 8;
        byte[] digits = value.toByteArray();
        addTag(Cells.VALUE + 1 + length, 1 + length);
        bytes[size++] = (byte) (value.signum() < 0 ? 0x7F - length : 0x80 + length);
        System.arraycopy(digits, digits.length - length, bytes, size, length);
        size += length;
    }

    /** Returns the row, and starts the next. */
    public byte[] build() {
        return take(sizeWithoutNulls);
    }

    /** Like {@link #build}, for a list, where nulls at the end count. */
    public byte[] buildList() {
        return take(size);
    }

    /** Forgets a row that was left unfinished. */
    public void reset() {
        size = 0;
        sizeWithoutNulls = 0;
    }

    private byte[] take(int length) {
        byte[] row = Arrays.copyOf(bytes, length);
        reset();
        return row;
    }

    private void add(int tag, byte[] source, int start, int length) {
        addTag(tag, length);
        System.arraycopy(source, start, bytes, size, length);
        size += length;
    }

    private void reserve(int more) {
        if (size + more > bytes.length) {
            bytes = Arrays.copyOf(bytes, Math.max(size + more, bytes.length * 2));
        }
    }

    private void addTag(int tag, int length) {
        reserve(length + 5);
        int rest = tag;
        for (; rest >= 0x80; rest >>>= 7) {
            bytes[size++] = (byte) (rest | 0x80);
        }
        bytes[size++] = (byte) rest;
        if (tag != Cells.NULL) {
            sizeWithoutNulls = size + length;
        }
    }
}
