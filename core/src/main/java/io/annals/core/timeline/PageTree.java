package io.annals.core.timeline;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A key's older moments, as a B+ tree by time over {@link Pages}. Moments are added and replaced, never
 * removed. Pages are read once and written back at {@link #flush}.
 */
final class PageTree {
    static final int MAX_SLOTS = 64;
    private static final int MAX_LEAF_BYTES = 16 * 1024;

    private final Pages pages;
    private final Map<Long, List<PageEntry>> loaded = new HashMap<>();
    private final Set<Long> changed = new HashSet<>();
    private long root;
    private long pageCount;

    PageTree(Pages pages, long root, long pageCount) {
        this.pages = pages;
        this.root = root;
        this.pageCount = pageCount;
    }

    boolean isEmpty() {
        return pageCount == 0;
    }

    long root() {
        return root;
    }

    long pageCount() {
        return pageCount;
    }

    @Nullable
    Moment floor(long time, int mark) {
        return isEmpty() ? null : floor(page(root), time, mark);
    }

    /** The last marked moment at or before a time, in or below the given slots. */
    @Nullable
    Moment floor(List<PageEntry> slots, long time, int mark) {
        for (int i = indexAt(slots, time); i >= 0; i--) {
            PageEntry slot = slots.get(i);
            if ((slot.marks() & mark) != 0) {
                Moment found =
                        slot instanceof PageEntry.Child child ? floor(page(child.page()), time, mark) : (Moment) slot;
                if (found != null) {
                    return found;
                }
            }
        }
        return null;
    }

    @Nullable
    Moment ceiling(long time, int mark) {
        return isEmpty() ? null : ceiling(page(root), time, mark);
    }

    /** The first marked moment at or after a time, in or below the given slots. */
    @Nullable
    Moment ceiling(List<PageEntry> slots, long time, int mark) {
        for (int i = Math.max(0, indexAt(slots, time)); i < slots.size(); i++) {
            PageEntry slot = slots.get(i);
            if ((slot.marks() & mark) != 0) {
                Moment found =
                        slot instanceof PageEntry.Child child ? ceiling(page(child.page()), time, mark) : (Moment) slot;
                if (found != null && found.time() >= time) {
                    return found;
                }
            }
        }
        return null;
    }

    /** Adds or replaces a moment. The tree must not be empty. */
    void put(Moment moment) {
        grow(put(root, moment));
    }

    /** Adds moments that are later than all in the tree, without reading any leaf. */
    void append(List<PageEntry> moments) {
        boolean first = isEmpty();
        List<PageEntry> leaves = store(pageCount++, new ArrayList<>(moments));
        if (first) {
            root = pageCount++;
            grow(store(root, leaves));
        } else {
            grow(append(root, leaves));
        }
    }

    /** Writes the changed pages, and lets go of all. */
    void flush() {
        for (long page : changed) {
            pages.write(page, PageFormat.encode(page(page)));
        }
        changed.clear();
        loaded.clear();
    }

    private List<PageEntry> put(long page, Moment moment) {
        List<PageEntry> slots = page(page);
        int index = Math.max(0, indexAt(slots, moment.time()));
        if (slots.get(index) instanceof PageEntry.Child child) {
            slots.remove(index);
            slots.addAll(index, put(child.page(), moment));
        } else {
            place(slots, moment);
        }
        return store(page, slots);
    }

    private List<PageEntry> append(long page, List<PageEntry> leaves) {
        List<PageEntry> slots = page(page);
        PageEntry.Child last = (PageEntry.Child) slots.get(slots.size() - 1);
        if ((last.marks() & PageFormat.BRANCH) != 0) {
            slots.remove(slots.size() - 1);
            slots.addAll(append(last.page(), leaves));
        } else {
            slots.addAll(leaves);
        }
        return store(page, slots);
    }

    private void grow(List<PageEntry> top) {
        if (top.size() > 1) {
            root = pageCount++;
            grow(store(root, top));
        }
    }

    /** Keeps slots as a page, or as several if they are too many, and returns the pointers to them. */
    private List<PageEntry> store(long page, List<PageEntry> slots) {
        if (slots.size() > MAX_SLOTS || (slots.size() > 1 && rowBytes(slots) > MAX_LEAF_BYTES)) {
            int half = slots.size() / 2;
            List<PageEntry> pointers = store(page, new ArrayList<>(slots.subList(0, half)));
            pointers.addAll(store(pageCount++, new ArrayList<>(slots.subList(half, slots.size()))));
            return pointers;
        }
        loaded.put(page, slots);
        changed.add(page);
        int marks = slots.get(0) instanceof PageEntry.Child ? PageFormat.BRANCH : 0;
        for (PageEntry slot : slots) {
            marks |= slot.marks();
        }
        List<PageEntry> pointers = new ArrayList<>(2);
        pointers.add(new PageEntry.Child(slots.get(0).time(), marks, page));
        return pointers;
    }

    private static long rowBytes(List<PageEntry> slots) {
        long bytes = 0;
        byte[] previous = null;
        for (PageEntry slot : slots) {
            if (slot instanceof Moment moment && moment.row() != null && !Arrays.equals(moment.row(), previous)) {
                previous = moment.row();
                bytes += previous.length;
            }
        }
        return bytes;
    }

    private List<PageEntry> page(long page) {
        return loaded.computeIfAbsent(page, id -> PageFormat.decode(pages.read(id)));
    }

    /** Puts a moment into a leaf, in place of the one at its time if there is one. */
    static void place(List<PageEntry> leaf, Moment moment) {
        int index = indexAt(leaf, moment.time());
        if (index >= 0 && leaf.get(index).time() == moment.time()) {
            leaf.set(index, moment);
        } else {
            leaf.add(index + 1, moment);
        }
    }

    /** The index of the last slot at or before a time, or -1. */
    private static int indexAt(List<PageEntry> slots, long time) {
        int low = 0;
        int high = slots.size() - 1;
        while (low <= high) {
            int middle = (low + high) >>> 1;
            if (slots.get(middle).time() <= time) {
                low = middle + 1;
            } else {
                high = middle - 1;
            }
        }
        return high;
    }
}
