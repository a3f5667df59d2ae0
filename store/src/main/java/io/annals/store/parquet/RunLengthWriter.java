package io.annals.store.parquet;

import io.annals.core.bytes.ByteCursor;

/** Writes small numbers in Parquet's hybrid encoding: the reverse of {@link RunLengths}. */
final class RunLengthWriter {
    /** Numbers are packed in groups of so many, and a shorter run is not worth a header. */
    private static final int GROUP = 8;

    private RunLengthWriter() {}

    static void write(int[] numbers, int count, int bitWidth, ByteCursor out) {
        int packedFrom = 0;
        for (int at = 0; at < count; ) {
            int end = at + 1;
            while (end < count && numbers[end] == numbers[at]) {
                end++;
            }
            if (end - at < GROUP) {
                at += GROUP;
            } else {
                pack(numbers, packedFrom, at, bitWidth, out);
                writeRun(numbers[at], end - at, bitWidth, out);
                at = end;
                packedFrom = end;
            }
        }
        pack(numbers, packedFrom, count, bitWidth, out);
    }

    static void writeRun(int number, int length, int bitWidth, ByteCursor out) {
        out.writeVarint((long) length << 1);
        for (int shift = 0; shift < bitWidth; shift += Byte.SIZE) {
            out.writeByte(number >>> shift);
        }
    }

    /** The last group is filled up with zeros. A header of one byte counts at most 63 groups. */
    private static void pack(int[] numbers, int from, int to, int bitWidth, ByteCursor out) {
        for (int start = from; start < to; start += 63 * GROUP) {
            int groups = Math.min(63, (to - start + GROUP - 1) / GROUP);
            out.writeByte(groups << 1 | 1);
            long bits = 0;
            int held = 0;
            for (int i = start; i < start + groups * GROUP; i++) {
                bits |= (long) (i < to ? numbers[i] : 0) << held;
                for (held += bitWidth; held >= Byte.SIZE; held -= Byte.SIZE) {
                    out.writeByte((int) bits);
                    bits >>>= Byte.SIZE;
                }
            }
        }
    }
}
