package io.annals.core.bytes;

/** Unsigned numbers, each with a value, that are sorted a byte at a time. Equal numbers keep their order. */
final class RadixSort {
    static final int BYTES_AN_ITEM = 4 * Long.BYTES;

    private final long[] keys;
    private final long[] values;
    private final long[] movedKeys;
    private final long[] movedValues;

    RadixSort(long[] keys, long[] values) {
        this.keys = keys;
        this.values = values;
        movedKeys = new long[keys.length];
        movedValues = new long[keys.length];
    }

    void sort(int from, int to) {
        long differing = 0;
        for (int i = from; i < to; i++) {
            differing |= keys[i] ^ keys[from];
        }
        boolean moved = false;
        for (int shift = 0; shift < Long.SIZE; shift += Byte.SIZE) {
            if ((differing >>> shift & 0xFF) != 0) {
                distribute(from, to, shift, moved);
                moved = !moved;
            }
        }
        if (moved) {
            System.arraycopy(movedKeys, from, keys, from, to - from);
            System.arraycopy(movedValues, from, values, from, to - from);
        }
    }

    /** Moves the items to the other arrays, in the order of one byte. */
    private void distribute(int from, int to, int shift, boolean back) {
        long[] sourceKeys = back ? movedKeys : keys;
        long[] sourceValues = back ? movedValues : values;
        long[] targetKeys = back ? keys : movedKeys;
        long[] targetValues = back ? values : movedValues;
        int[] next = new int[(1 << Byte.SIZE) + 1];
        for (int i = from; i < to; i++) {
            next[(int) (sourceKeys[i] >>> shift & 0xFF) + 1]++;
        }
        next[0] = from;
        for (int digit = 1; digit < next.length; digit++) {
            next[digit] += next[digit - 1];
        }
        for (int i = from; i < to; i++) {
            int place = next[(int) (sourceKeys[i] >>> shift & 0xFF)]++;
            targetKeys[place] = sourceKeys[i];
            targetValues[place] = sourceValues[i];
        }
    }
}
