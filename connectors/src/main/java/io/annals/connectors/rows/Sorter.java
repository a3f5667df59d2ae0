package io.annals.connectors.rows;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import org.apache.commons.io.IOUtils;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** Sorts any number of values by keys of bytes, in bounded memory, spilling to temporary files. */
public final class Sorter<T> implements AutoCloseable {
    private static final int ITEM_OVERHEAD = 64;

    private record Item(byte[] key, byte[] value) {}

    private static final Comparator<Item> ORDER = (a, b) -> Arrays.compareUnsigned(a.key, b.key);

    private final Wire.Writing<T> writing;
    private final Wire.Parsing<T> parsing;
    private final long mostBytes;
    private final DataOutputSerializer scratch = new DataOutputSerializer(256);
    private final List<Item> items = new ArrayList<>();
    private final List<Run> runs = new ArrayList<>();
    private long bytes;

    public Sorter(Wire.Writing<T> writing, Wire.Parsing<T> parsing) {
        this(writing, parsing, Math.min(128L << 20, Runtime.getRuntime().maxMemory() / 16));
    }

    Sorter(Wire.Writing<T> writing, Wire.Parsing<T> parsing, long mostBytes) {
        this.writing = writing;
        this.parsing = parsing;
        this.mostBytes = mostBytes;
    }

    public void add(byte[] key, T value) {
        try {
            scratch.clear();
            writing.write(value, scratch);
            items.add(new Item(key, scratch.getCopyOfBuffer()));
            bytes += key.length + scratch.length() + ITEM_OVERHEAD;
            if (bytes > mostBytes) {
                spill();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Hands over all values in order. Those with equal keys come in no particular order. */
    public void drain(Consumer<T> out) {
        try {
            if (runs.isEmpty()) {
                items.sort(ORDER);
                for (Item item : items) {
                    out.accept(parsing.read(new DataInputDeserializer(item.value)));
                }
                return;
            }
            spill();
            PriorityQueue<Run> queue = new PriorityQueue<>(Comparator.comparing(run -> run.head, ORDER));
            for (Run run : runs) {
                run.advance(queue);
            }
            for (Run run = queue.poll(); run != null; run = queue.poll()) {
                out.accept(parsing.read(new DataInputDeserializer(run.head.value)));
                run.advance(queue);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        runs.forEach(run -> IOUtils.closeQuietly(run.in));
    }

    private void spill() throws IOException {
        items.sort(ORDER);
        Path file = Files.createTempFile("annals-sort", null);
        try (DataOutputStream out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(file)))) {
            runs.add(new Run(Files.newInputStream(file, StandardOpenOption.DELETE_ON_CLOSE), items.size()));
            for (Item item : items) {
                Wire.writeBytes(out, item.key);
                Wire.writeBytes(out, item.value);
            }
        }
        items.clear();
        bytes = 0;
    }

    private static final class Run {
        private final DataInputStream in;
        private int remaining;
        private Item head = new Item(new byte[0], new byte[0]);

        Run(InputStream file, int count) {
            in = new DataInputStream(new BufferedInputStream(file, 1 << 16));
            remaining = count;
        }

        void advance(PriorityQueue<Run> queue) throws IOException {
            if (remaining-- > 0) {
                head = new Item(Wire.readBytes(in), Wire.readBytes(in));
                queue.add(this);
            }
        }
    }
}
