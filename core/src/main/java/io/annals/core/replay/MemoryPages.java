package io.annals.core.replay;

import static java.util.Objects.requireNonNull;

import io.annals.core.state.Pages;
import java.util.HashMap;
import java.util.Map;

/** Pages on the heap. */
public record MemoryPages(Map<Long, byte[]> pages) implements Pages {
    public MemoryPages() {
        this(new HashMap<>());
    }

    @Override
    public byte[] read(long page) {
        return requireNonNull(pages.get(page));
    }

    @Override
    public void write(long page, byte[] bytes) {
        pages.put(page, bytes);
    }

    @Override
    public void remove(long page) {
        pages.remove(page);
    }
}
