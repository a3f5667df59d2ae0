package io.annals.core.bytes;

/** Unsigned numbers, each with a value, that are sorted a byte at a time. Equal numbers keep their order. */
final class RadixSort {
    static final int BYTES_AN_ITEM = 2 * (Long.BYTES + Integer.BYTES);

    /** Fewer numbers are sorted quicker by insertion. */
    private static final int FEWEST = 64;

    final long[] keys;
    final int[] values;
    private final long[] movedKeys;
    private final int[] movedValues;

    RadixSort(int count) {
        keys = new long[count];
        values = new int[count];
        movedKeys = new long[count < FEWEST ? 0 : count];
        movedValues = new int[movedKeys.length];
    }

    void sort(int from, int to) {
        if (to - from < FEWEST) {
            insert(from, to);
            return;
        }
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
        int[] sourceValues = back ? movedValues : values;
        long[] targetKeys = back ? keys : movedKeys;
        int[] targetValues = back ? values : movedValues;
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

    private void insert(int from, int to) {
        for (int i = from + 1; i < to; i++) {
            long key = keys[i];
            int value = values[i];
            int place = i;
            for (; place > from && Long.compareUnsigned(keys[place - 1], key) > 0; place--) {
                keys[place] = keys[place - 1];
                values[place] = values[place - 1];
            }
            keys[place] = key;
            values[place] = value;
        }
    }
}
