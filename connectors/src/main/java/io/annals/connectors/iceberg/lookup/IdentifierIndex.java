package io.annals.connectors.iceberg.lookup;

import java.util.Arrays;
import java.util.function.IntPredicate;

/** The identifiers of one file's rows, packed and hashed: about 25 bytes a row for a whole-number key. */
final class IdentifierIndex {
    private final int[] ends;
    private final int[] slots;
    private byte[] packed;
    private int rows;

    IdentifierIndex(int rowCount) {
        ends = new int[rowCount + 1];
        slots = new int[rowCount + rowCount / 2 + 1];
        packed = new byte[rowCount * 14 + 64];
    }

    /** Adds the next row. */
    void add(byte[] identifier) {
        int start = ends[rows];
        if (start + identifier.length > packed.length) {
            packed = Arrays.copyOf(packed, start + identifier.length + packed.length / 4);
        }
        System.arraycopy(identifier, 0, packed, start, identifier.length);
        ends[++rows] = start + identifier.length;
        int slot = firstSlot(identifier);
        while (slots[slot] != 0) {
            slot = nextSlot(slot);
        }
        slots[slot] = rows;
    }

    /** Offers each position that has the identifier until one is taken, and returns whether one was. */
    boolean find(byte[] identifier, IntPredicate take) {
        for (int slot = firstSlot(identifier); slots[slot] != 0; slot = nextSlot(slot)) {
            int row = slots[slot];
            if (Arrays.equals(packed, ends[row - 1], ends[row], identifier, 0, identifier.length)
                    && take.test(row - 1)) {
                return true;
            }
        }
        return false;
    }

    long bytes() {
        return packed.length + 4L * ends.length + 4L * slots.length;
    }

    private int firstSlot(byte[] identifier) {
        long hash = 0;
        for (byte next : identifier) {
            hash = (hash + next) * 0x9E3779B97F4A7C15L;
        }
        return (int) (((hash >>> 32) * slots.length) >>> 32);
    }

    private int nextSlot(int slot) {
        return slot + 1 == slots.length ? 0 : slot + 1;
    }
}
