package io.annals.core.bytes;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;

/**
 * Values with keys of bytes, packed into a few large arrays so that the collector has next to nothing to trace, and
 * sorted there. Values with equal keys keep the order in which they came.
 */
public final class SortBuffer<T> {
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    private static final int PAGE_BYTES = 1 << 18;
    private static final int BLOCK_BYTES = 1 << 14;

    /** The bytes of a key that one pass sorts by. With one more for the key's length, they fill a long. */
    private static final int STEP = Long.BYTES - 1;

    /** An item's page, its start there, and the lengths of its key and its value. */
    private static final int INTS_AN_ITEM = 4;

    /** Takes an item as it is packed: the key, and directly after it the value. */
    interface Packed {
        void accept(byte[] page, int start, int keyLength, int valueLength);
    }

    /** Items that agree in their first {@code depth} bytes. */
    private record Tie(int from, int to, int depth) {}

    private final Encoding<T> encoding;

    private final ByteCursor scratch = new ByteCursor();
    private final List<byte[]> pages = new ArrayList<>();

    /** The pages of the round before, which the collector has already moved to where they can stay. */
    private final Deque<byte[]> spare = new ArrayDeque<>();

    private byte[] page = {};
    private int used;
    private int[] items = {};
    private int count;
    private long bytes;

    public SortBuffer(Encoding<T> encoding) {
        this.encoding = encoding;
    }

    public void add(byte[] key, T value) {
        scratch.clear();
        scratch.writeRaw(key, 0, key.length);
        encoding.writer().write(value, scratch);
        int length = scratch.position();
        // A page always has room to read a long at the end of a key.
        if (used + length + Long.BYTES > page.length) {
            int size = Math.max(length + Long.BYTES, Math.min(PAGE_BYTES, 1024 + 4 * page.length));
            page = size == PAGE_BYTES && !spare.isEmpty() ? spare.pop() : new byte[size];
            pages.add(page);
            used = 0;
        }
        int at = count++ * INTS_AN_ITEM;
        if (at == items.length) {
            items = Arrays.copyOf(items, 2 * at + 64);
        }
        items[at] = pages.size() - 1;
        items[at + 1] = used;
        items[at + 2] = key.length;
        items[at + 3] = length - key.length;
        System.arraycopy(scratch.array(), 0, page, used, length);
        used += length;
        bytes += length + 2 * INTS_AN_ITEM * Integer.BYTES + RadixSort.BYTES_AN_ITEM;
    }

    public boolean exceeds(long maxBytes) {
        return bytes > Math.min(maxBytes, Integer.MAX_VALUE);
    }

    public int size() {
        return count;
    }

    /** Hands over all values in order, and forgets them. */
    public void drain(Consumer<T> out) {
        ByteCursor in = new ByteCursor();
        drainPacked((from, start, keyLength, valueLength) ->
                out.accept(encoding.reader().read(in.moveTo(from, start + keyLength))));
    }

    void drainPacked(Packed out) {
        int[] order = sort();
        ByteCursor block = new ByteCursor();
        for (int from = 0, to = 0; from < count; from = to) {
            // Copies that depend on nothing else let the processor wait for several places in memory at once.
            block.clear();
            for (; to < count && block.position() < BLOCK_BYTES; to++) {
                int at = order[to] * INTS_AN_ITEM;
                block.writeRaw(pages.get(items[at]), items[at + 1], items[at + 2] + items[at + 3]);
            }
            for (int i = from, start = 0; i < to; i++) {
                int at = order[i] * INTS_AN_ITEM;
                out.accept(block.array(), start, items[at + 2], items[at + 3]);
                start += items[at + 2] + items[at + 3];
            }
        }
        spare.clear();
        pages.stream().filter(each -> each.length == PAGE_BYTES).forEach(spare::push);
        pages.clear();
        page = new byte[0];
        count = 0;
        bytes = 0;
    }

    /** Sorts the items by the first bytes of their keys, and then the ties by their next bytes. */
    private int[] sort() {
        RadixSort numbers = new RadixSort(count);
        long[] digits = numbers.keys;
        int[] order = numbers.values;
        Arrays.setAll(order, index -> index);
        Deque<Tie> ties = new ArrayDeque<>(List.of(new Tie(0, count, 0)));
        for (Tie tie = ties.poll(); tie != null; tie = ties.poll()) {
            for (int i = tie.from; i < tie.to; i++) {
                digits[i] = digits(order[i], tie.depth);
            }
            numbers.sort(tie.from, tie.to);
            int end;
            for (int start = tie.from; start < tie.to; start = end) {
                end = start + 1;
                while (end < tie.to && digits[end] == digits[start]) {
                    end++;
                }
                if (end - start > 1 && (digits[start] & 0xFF) > STEP) {
                    ties.push(new Tie(start, end, tie.depth + STEP));
                }
            }
        }
        return order;
    }

    /** A key's next bytes, filled up with zeros, and then how many it has left, up to one more than were taken. */
    private long digits(int index, int depth) {
        int at = index * INTS_AN_ITEM;
        int left = Math.min(items[at + 2] - depth, STEP + 1);
        long word = (long) LONG.get(pages.get(items[at]), items[at + 1] + depth);
        return (word & ~(-1L >>> (Byte.SIZE * Math.min(left, STEP)))) | left;
    }
}
