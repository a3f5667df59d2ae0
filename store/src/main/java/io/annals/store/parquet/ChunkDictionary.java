package io.annals.store.parquet;

import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesInput;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesUtils;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.DictionaryPage;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.PageWriter;
import org.jspecify.annotations.Nullable;

/** The distinct values of a column in one row group, numbered as they first come. */
final class ChunkDictionary {
    private final PlainValues values;
    private final int maxBytes;
    private final PlainValues distinct;
    private final BitSet inPage = new BitSet();
    private int[] numbers = {};
    private int[] places = new int[17];
    private long[] hashes = new long[16];

    /** Each is a value's number plus one, or 0 if it is free. */
    private int[] slots = new int[64];

    /** The number of values that written pages refer to. Any further ones are from the page at which the dictionary was given up. */
    private int used;

    ChunkDictionary(int width, int maxBytes) {
        this.values = new PlainValues(width);
        this.distinct = new PlainValues(width);
        this.maxBytes = maxBytes;
    }

    /**
     * The number of each of a page's values, in an array that holds until the next call; or null if a dictionary does not pay, after which
     * this must not be called again.
     */
    int @Nullable [] number(PlainValues page) {
        numbers = numbers.length < page.count() ? new int[page.count()] : numbers;
        inPage.clear();
        distinct.clear(maxBytes);
        boolean constant = page.isConstant();
        for (int i = 0, at = 0; i < (constant ? 1 : page.count()); i++) {
            int end = page.end(at);
            numbers[i] = find(page, at, end);
            if (numbers[i] < 0) {
                return null;
            } else if (!inPage.get(numbers[i])) {
                inPage.set(numbers[i]);
                distinct.add(page.array(), page.start(at), end - page.start(at));
            }
            at = end;
        }
        if (constant) {
            Arrays.fill(numbers, numbers[0]);
        }
        if (used == 0 && values.size() + (long) page.count() * bitWidth() / Byte.SIZE >= page.size()) {
            return null;
        }
        used = values.count();
        return numbers;
    }

    /** Each value of the last page that has been numbered, once. */
    PlainValues distinct() {
        return distinct;
    }

    int bitWidth() {
        return BytesUtils.getWidthFromMaxInt(values.count() - 1);
    }

    void writeIfUsed(PageWriter out) throws IOException {
        if (used > 0) {
            out.writeDictionaryPage(new DictionaryPage(
                    BytesInput.from(values.array(), 0, places[used]), used, ColumnBuffer.DICTIONARY));
        }
    }

    private int find(PlainValues page, int at, int end) {
        long hash = page.hash(at, end);
        int slot = firstSlot(hash);
        for (; slots[slot] != 0; slot = (slot + 1) & (slots.length - 1)) {
            int number = slots[slot] - 1;
            if (hashes[number] == hash
                    && places[number + 1] - places[number] == end - at
                    && (end - at <= Long.BYTES
                            || Arrays.equals(
                                    values.array(), places[number], places[number + 1], page.array(), at, end))) {
                return number;
            }
        }
        if (values.size() + end - at > maxBytes) {
            return -1;
        }
        values.add(page.array(), page.start(at), end - page.start(at));
        return add(hash, slot);
    }

    private int add(long hash, int slot) {
        int number = values.count() - 1;
        hashes[number] = hash;
        places[number + 1] = values.size();
        slots[slot] = number + 1;
        if (number + 1 == hashes.length) {
            grow();
        }
        return number;
    }

    private void grow() {
        hashes = Arrays.copyOf(hashes, 2 * hashes.length);
        places = Arrays.copyOf(places, hashes.length + 1);
        slots = new int[4 * hashes.length];
        for (int number = 0; number < values.count(); number++) {
            int slot = firstSlot(hashes[number]);
            while (slots[slot] != 0) {
                slot = (slot + 1) & (slots.length - 1);
            }
            slots[slot] = number + 1;
        }
    }

    private int firstSlot(long hash) {
        return (int) (hash >>> Long.numberOfLeadingZeros(slots.length - 1L));
    }
}
