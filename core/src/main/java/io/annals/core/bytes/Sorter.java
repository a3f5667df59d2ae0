package io.annals.core.bytes;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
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
import org.apache.flink.core.memory.DataInputDeserializer;

/** Sorts any number of values by keys of bytes, in bounded memory, spilling to temporary files. */
public final class Sorter<T> implements AutoCloseable {
    private static final int FILE_BUFFER_BYTES = 1 << 16;

    private final Wire.Parsing<T> parsing;
    private final SortBuffer<T> buffer;
    private final File folder;
    private final List<RunAction> runs = new ArrayList<>();

    public Sorter(Wire.Writing<T> writing, Wire.Parsing<T> parsing) {
        this(
                writing,
                parsing,
                Math.min(128L << 20, Runtime.getRuntime().maxMemory() / 16),
                FileUtils.getTempDirectory());
    }

    public Sorter(Wire.Writing<T> writing, Wire.Parsing<T> parsing, long maxBytes, File folder) {
        this.folder = folder;
        this.parsing = parsing;
        this.buffer = new SortBuffer<>(writing, parsing, maxBytes);
    }

    public void add(byte[] key, T value) {
        try {
            buffer.add(key, value);
            if (buffer.isFull()) {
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
                buffer.drain(out::accept);
                return;
            }
            spill();
            PriorityQueue<RunAction> queue = new PriorityQueue<>();
            for (RunAction run : runs) {
                run.advance(queue);
            }
            DataInputDeserializer in = new DataInputDeserializer();
            for (RunAction run = queue.poll(); run != null; run = queue.poll()) {
                in.setBuffer(run.head, run.keyLength, run.length - run.keyLength);
                out.accept(parsing.read(in));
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
        Path file = Files.createTempFile(folder.toPath(), "annals-sort", null);
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file), FILE_BUFFER_BYTES)) {
            runs.add(new RunAction(Files.newInputStream(file, StandardOpenOption.DELETE_ON_CLOSE), buffer.size()));
            ByteBuffer lengths = ByteBuffer.allocate(2 * Integer.BYTES);
            buffer.drainPacked((page, start, keyLength, valueLength) -> {
                out.write(lengths.clear()
                        .putInt(keyLength)
                        .putInt(keyLength + valueLength)
                        .array());
                out.write(page, start, keyLength + valueLength);
            });
        }
    }

    /** A file of items in order, and the first of them that has not been taken. */
    private static final class RunAction implements Comparable<RunAction> {
        private final DataInputStream in;
        private int remaining;
        private byte[] head = {};
        private int keyLength;
        private int length;

        RunAction(InputStream file, int count) {
            in = new DataInputStream(new BufferedInputStream(file, FILE_BUFFER_BYTES));
            remaining = count;
        }

        void advance(PriorityQueue<RunAction> queue) throws IOException {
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
        public int compareTo(RunAction other) {
            return Arrays.compareUnsigned(head, 0, keyLength, other.head, 0, other.keyLength);
        }
    }
}
