package io.annals.core.timeline;

import io.annals.core.state.Pages;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A key's older moments, as a B+ tree by time over {@link Pages}. Moments are added and replaced, and
 * removed only all at once. Pages are read once and written back at {@link #flush}.
 */
final class PageTree {
    static final int MAX_ENTRIES = 64;
    private static final int MAX_LEAF_BYTES = 16 * 1024;

    private final Pages pages;
    private final Map<Long, List<PageEntry>> loaded = new HashMap<>();
    private final Set<Long> changed = new HashSet<>();
    private long root;
    private long pageCount;

    /** How many pages there were at the last flush. */
    private long flushed;

    PageTree(Pages pages, long root, long pageCount) {
        this.pages = pages;
        this.root = root;
        this.pageCount = pageCount;
        this.flushed = pageCount;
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

    /** The last marked moment at or before a time, in or below the given entries. */
    @Nullable
    Moment floor(List<PageEntry> entries, long time, int mark) {
        for (int i = indexAt(entries, time); i >= 0; i--) {
            PageEntry entry = entries.get(i);
            if ((entry.marks() & mark) != 0) {
                Moment found =
                        entry instanceof PageEntry.Child child ? floor(page(child.page()), time, mark) : (Moment) entry;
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

    /** The first marked moment at or after a time, in or below the given entries. */
    @Nullable
    Moment ceiling(List<PageEntry> entries, long time, int mark) {
        for (int i = Math.max(0, indexAt(entries, time)); i < entries.size(); i++) {
            PageEntry entry = entries.get(i);
            if ((entry.marks() & mark) != 0) {
                Moment found = entry instanceof PageEntry.Child child
                        ? ceiling(page(child.page()), time, mark)
                        : (Moment) entry;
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

    void clear() {
        changed.clear();
        loaded.clear();
        root = 0;
        pageCount = 0;
    }

    /** Writes the changed pages, removes those that are no longer used, and lets go of all. */
    void flush() {
        for (; flushed > pageCount; flushed--) {
            pages.remove(flushed - 1);
        }
        flushed = pageCount;
        for (long page : changed) {
            pages.write(page, PageFormat.encode(page(page)));
        }
        changed.clear();
        loaded.clear();
    }

    private List<PageEntry> put(long page, Moment moment) {
        List<PageEntry> entries = page(page);
        int index = Math.max(0, indexAt(entries, moment.time()));
        if (entries.get(index) instanceof PageEntry.Child child) {
            entries.remove(index);
            entries.addAll(index, put(child.page(), moment));
        } else {
            place(entries, moment);
        }
        return store(page, entries);
    }

    private List<PageEntry> append(long page, List<PageEntry> leaves) {
        List<PageEntry> entries = page(page);
        PageEntry.Child last = (PageEntry.Child) entries.get(entries.size() - 1);
        if ((last.marks() & PageFormat.BRANCH) != 0) {
            entries.remove(entries.size() - 1);
            entries.addAll(append(last.page(), leaves));
        } else {
            entries.addAll(leaves);
        }
        return store(page, entries);
    }

    private void grow(List<PageEntry> top) {
        if (top.size() > 1) {
            root = pageCount++;
            grow(store(root, top));
        }
    }

    /** Keeps entries as a page, or as several if they are too many, and returns the pointers to them. */
    private List<PageEntry> store(long page, List<PageEntry> entries) {
        if (entries.size() > MAX_ENTRIES || (entries.size() > 1 && rowBytes(entries) > MAX_LEAF_BYTES)) {
            int half = entries.size() / 2;
            List<PageEntry> pointers = store(page, new ArrayList<>(entries.subList(0, half)));
            pointers.addAll(store(pageCount++, new ArrayList<>(entries.subList(half, entries.size()))));
            return pointers;
        }
        loaded.put(page, entries);
        changed.add(page);
        int marks = entries.get(0) instanceof PageEntry.Child ? PageFormat.BRANCH : 0;
        for (PageEntry entry : entries) {
            marks |= entry.marks();
        }
        List<PageEntry> pointers = new ArrayList<>(2);
        pointers.add(new PageEntry.Child(entries.get(0).time(), marks, page));
        return pointers;
    }

    private static long rowBytes(List<PageEntry> entries) {
        long bytes = 0;
        byte[] previous = null;
        for (PageEntry entry : entries) {
            if (entry instanceof Moment moment && moment.row() != null && !Arrays.equals(moment.row(), previous)) {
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

    /** The index of the last entry at or before a time, or -1. */
    private static int indexAt(List<PageEntry> entries, long time) {
        int low = 0;
        int high = entries.size() - 1;
        while (low <= high) {
            int middle = (low + high) >>> 1;
            if (entries.get(middle).time() <= time) {
                low = middle + 1;
            } else {
                high = middle - 1;
            }
        }
        return high;
    }
}
