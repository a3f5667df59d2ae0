package io.annals.store.parquet;

import io.annals.core.bytes.ByteCursor;

/** Reads small numbers in Parquet's hybrid encoding: runs of one number, and groups of eight numbers packed into bits. */
final class RunLengths {
    private final byte[] bytes;
    private final int bitWidth;
    private int nextRun;

    /** How many numbers of the current run have not been read. */
    private int left;

    private int repeated;

    /** The place of the next packed number, in bits; or -1 in a run of one number. */
    private long bit = -1;

    /** Numbers that take no bits are all 0, and have no bytes. */
    RunLengths(byte[] bytes, int start, int bitWidth) {
        this.bytes = bytes;
        this.bitWidth = bitWidth;
        nextRun = start;
        left = bitWidth == 0 ? Integer.MAX_VALUE : 0;
    }

    /** Bits with no header, which is how a page has plain booleans. */
    static RunLengths ofBits(byte[] bytes, int start) {
        RunLengths bits = new RunLengths(bytes, start, 1);
        bits.left = Integer.MAX_VALUE;
        bits.bit = (long) start * Byte.SIZE;
        return bits;
    }

    int next() {
        while (left == 0) {
            startRun();
        }
        left--;
        if (bit < 0) {
            return repeated;
        }
        long word = PlainValues.littleEndian(bytes, (int) (bit >>> 3)) >>> (bit & 7);
        bit += bitWidth;
        return (int) (word & ((1L << bitWidth) - 1));
    }

    private void startRun() {
        ByteCursor in = new ByteCursor(bytes).moveTo(bytes, nextRun);
        int header = (int) in.readVarint();
        if ((header & 1) == 0) {
            left = header >>> 1;
            bit = -1;
            repeated = (int) (PlainValues.littleEndian(bytes, in.position()) & ((1L << bitWidth) - 1));
            nextRun = in.position() + (bitWidth + Byte.SIZE - 1) / Byte.SIZE;
        } else {
            left = (header >>> 1) * Byte.SIZE;
            bit = (long) in.position() * Byte.SIZE;
            nextRun = in.position() + (header >>> 1) * bitWidth;
        }
    }
}
