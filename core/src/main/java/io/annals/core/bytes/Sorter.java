package io.annals.core.bytes;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.function.Uncheck;

/** Sorts any number of values by keys of bytes, in bounded memory, spilling to temporary files. */
public final class Sorter<T> implements AutoCloseable {
    private static final int FILE_BUFFER_BYTES = 1 << 16;
    private static final double SMALL_BYTES = 128 << 20;

    /** The memory that a sorter may take, and the folder that it spills to. */
    public record Budget(long bytes, File folder) {
        /** For a sorter that works beside others. */
        public static Budget small() {
            return ofHeap(Math.min(1.0 / 16, SMALL_BYTES / Runtime.getRuntime().maxMemory()));
        }

        public static Budget ofHeap(double share) {
            return new Budget((long) (Runtime.getRuntime().maxMemory() * share), FileUtils.getTempDirectory());
        }
    }

    private final Encoding<T> encoding;
    private final SortBuffer<T> buffer;
    private final Budget budget;
    private final List<Run> runs = new ArrayList<>();

    public Sorter(Encoding<T> encoding) {
        this(encoding, Budget.small());
    }

    public Sorter(Encoding<T> encoding, Budget budget) {
        this.encoding = encoding;
        this.budget = budget;
        this.buffer = new SortBuffer<>(encoding);
    }

    public void add(byte[] key, T value) {
        buffer.add(key, value);
        if (buffer.exceeds(budget.bytes)) {
            Uncheck.run(this::spill);
        }
    }

    /** Hands over all values in order. Those with equal keys come in no particular order. */
    public void drain(Consumer<T> out) {
        if (runs.isEmpty()) {
            buffer.drain(out);
        } else {
            Uncheck.run(() -> merge(out));
        }
    }

    @Override
    public void close() {
        runs.forEach(run -> IOUtils.closeQuietly(run.in));
    }

    private void merge(Consumer<T> out) throws IOException {
        spill();
        PriorityQueue<Run> queue = new PriorityQueue<>();
        for (Run run : runs) {
            run.advance(queue);
        }
        ByteCursor in = new ByteCursor();
        for (Run run = queue.poll(); run != null; run = queue.poll()) {
            out.accept(encoding.reader().read(in.moveTo(run.head, run.keyLength)));
            run.advance(queue);
        }
    }

    private void spill() throws IOException {
        Path file = Files.createTempFile(budget.folder.toPath(), "annals-sort", null);
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file), FILE_BUFFER_BYTES)) {
            runs.add(new Run(Files.newInputStream(file, StandardOpenOption.DELETE_ON_CLOSE), buffer.size()));
            ByteBuffer lengths = ByteBuffer.allocate(2 * Integer.BYTES);
            buffer.drainPacked((page, start, keyLength, valueLength) -> Uncheck.run(() -> {
                lengths.clear().putInt(keyLength).putInt(keyLength + valueLength);
                out.write(lengths.array());
                out.write(page, start, keyLength + valueLength);
            }));
        }
    }

    /** A file of items in order, and the first of them that has not been taken. */
    private static final class Run implements Comparable<Run> {
        private final DataInputStream in;
        private int remaining;
        private byte[] head = {};
        private int keyLength;
        private int length;

        Run(InputStream file, int count) {
            in = new DataInputStream(new BufferedInputStream(file, FILE_BUFFER_BYTES));
            remaining = count;
        }

        void advance(PriorityQueue<Run> queue) throws IOException {
            if (remaining-- > 0) {
                long lengths = in.readLong();
                keyLength = (int) (lengths >> Integer.SIZE);
                length = (int) lengths;
                head = length > head.length ? new byte[length] : head;
                in.readFully(head, 0, length);
                queue.add(this);
            }
        }

        @Override
        public int compareTo(Run other) {
            return Arrays.compareUnsigned(head, 0, keyLength, other.head, 0, other.keyLength);
        }
    }
}
