package io.annals.core.timeline;

import java.util.Arrays;

/** A cursor that writes, or reads, varints and differences between byte strings. */
final class Varints {
    private byte[] bytes;
    private int position;

    Varints(byte[] bytes) {
        this.bytes = bytes;
    }

    void write(long value) {
        reserve(10);
        long rest = value;
        for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
            bytes[position++] = (byte) (rest | 0x80);
        }
        bytes[position++] = (byte) rest;
    }

    long read() {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = bytes[position++];
            value |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return value;
            }
        }
    }

    /** Writes a value as its difference from the one before, and returns it. */
    byte[] writeDifference(byte[] before, byte[] value) {
        int mismatch = Arrays.mismatch(before, value);
        int prefix = mismatch < 0 ? value.length : mismatch;
        int max = Math.min(before.length, value.length) - prefix;
        int suffix = 0;
        while (suffix < max && before[before.length - 1 - suffix] == value[value.length - 1 - suffix]) {
            suffix++;
        }
        int length = value.length - prefix - suffix;
        write(prefix);
        write(suffix);
        write(length);
        reserve(length);
        System.arraycopy(value, prefix, bytes, position, length);
        position += length;
        return value;
    }

    byte[] readDifference(byte[] before) {
        int prefix = (int) read();
        int suffix = (int) read();
        int length = (int) read();
        byte[] value = new byte[prefix + length + suffix];
        System.arraycopy(before, 0, value, 0, prefix);
        System.arraycopy(bytes, position, value, prefix, length);
        System.arraycopy(before, before.length - suffix, value, prefix + length, suffix);
        position += length;
        return value;
    }

    byte[] written() {
        return Arrays.copyOf(bytes, position);
    }

    private void reserve(int more) {
        if (position + more > bytes.length) {
            bytes = Arrays.copyOf(bytes, Math.max(position + more, bytes.length * 2));
        }
    }
}
