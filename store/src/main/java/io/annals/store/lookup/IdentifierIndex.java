package io.annals.store.lookup;

import static java.util.Objects.requireNonNull;

import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.StartOverException;
import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.MappedByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import org.apache.commons.io.function.Uncheck;
import org.apache.hadoop.util.CleanerUtil;
import org.jspecify.annotations.Nullable;

/**
 * The identifiers of one file's rows, packed and hashed, in a mapped temporary file: about 25 bytes a row for a whole-number
 * key. The file has no name once it is open, so nothing of it outlasts the process. It must not be used once it is closed.
 */
final class IdentifierIndex implements AutoCloseable {
    private static final int MAX_PART_ROWS = 1 << 24;
    private static final int MAX_PART_BYTES = 1 << 30;

    private final File folder;
    private final long rowCount;
    private final List<Part> parts = new ArrayList<>();

    IdentifierIndex(File folder, long rowCount) {
        this.folder = folder;
        this.rowCount = rowCount;
    }

    /** Adds the next row. */
    void add(byte[] identifier, int position) {
        try {
            if (parts.isEmpty() || last().isFull()) {
                finish();
                startPart(position);
            }
            last().add(identifier);
        } catch (IOException e) {
            throw unwritable(e);
        }
    }

    /** Must be called after the last row has been added. */
    void finish() {
        try {
            if (!parts.isEmpty()) {
                last().finish();
            }
        } catch (IOException e) {
            throw unwritable(e);
        }
    }

    /** Offers each position that has the identifier until one is taken, and returns whether one was. */
    boolean find(byte[] identifier, IntPredicate take) {
        for (Part part : parts) {
            if (part.find(identifier, take)) {
                return true;
            }
        }
        return false;
    }

    /** The identifier of the row at a position. */
    byte[] at(int position) {
        int part = parts.size() - 1;
        while (parts.get(part).firstPosition > position) {
            part--;
        }
        return parts.get(part).at(position);
    }

    @Override
    public void close() {
        parts.forEach(part -> Uncheck.run(part::close));
        parts.clear();
    }

    private void startPart(int position) throws IOException {
        FileChannel file = FileChannel.open(
                Files.createTempFile(folder.toPath(), "annals-index", null),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
        try {
            parts.add(new Part(file, position, (int) Math.min(MAX_PART_ROWS, rowCount - position)));
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    private StartOverException unwritable(IOException failure) {
        return new StartOverException("An index cannot be written to the temporary folder " + folder + ": "
                + AnnalsException.reason(failure) + ". Make room on that disk, and start again. Nothing is lost.");
    }

    private Part last() {
        return parts.get(parts.size() - 1);
    }

    /** As many rows as one mapping can hold. Its file has the slots, then where each identifier ends, then the identifiers. */
    private static final class Part {
        private final int firstPosition;
        private final int capacity;
        private final int slots;
        private final FileChannel file;
        private MappedByteBuffer mapped;
        private @Nullable OutputStream identifiers;
        private int rows;

        Part(FileChannel file, int firstPosition, int capacity) throws IOException {
            this.firstPosition = firstPosition;
            this.capacity = capacity;
            slots = capacity + capacity / 2 + 1;
            this.file = file;
            int numbers = endAt(capacity + 1);
            identifiers = new BufferedOutputStream(Channels.newOutputStream(file), 1 << 16);
            byte[] zeros = new byte[1 << 13];
            // A full disk fails this write. Under a mapped hole, it would kill the process.
            for (int left = numbers; left > 0; left -= zeros.length) {
                identifiers.write(zeros, 0, Math.min(left, zeros.length));
            }
            identifiers.flush();
            mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, numbers);
            mapped.putInt(endAt(0), numbers);
        }

        boolean isFull() {
            return rows == capacity || mapped.getInt(endAt(rows)) > MAX_PART_BYTES;
        }

        void add(byte[] identifier) throws IOException {
            requireNonNull(identifiers).write(identifier);
            mapped.putInt(endAt(rows + 1), mapped.getInt(endAt(rows)) + identifier.length);
            int slot = firstSlot(identifier);
            while (rowAt(slot) != 0) {
                slot = nextSlot(slot);
            }
            mapped.putInt(slot * Integer.BYTES, ++rows);
        }

        void finish() throws IOException {
            requireNonNull(identifiers).flush();
            identifiers = null;
            MappedByteBuffer numbers = mapped;
            mapped = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
            unmap(numbers);
            file.close();
        }

        boolean find(byte[] identifier, IntPredicate take) {
            for (int slot = firstSlot(identifier); rowAt(slot) != 0; slot = nextSlot(slot)) {
                if (has(rowAt(slot), identifier) && take.test(firstPosition + rowAt(slot) - 1)) {
                    return true;
                }
            }
            return false;
        }

        byte[] at(int position) {
            int start = mapped.getInt(endAt(position - firstPosition));
            byte[] identifier = new byte[mapped.getInt(endAt(position - firstPosition + 1)) - start];
            mapped.get(start, identifier);
            return identifier;
        }

        void close() throws IOException {
            unmap(mapped);
            file.close();
        }

        /** Java would unmap the buffer, and so free the file's room on disk, only at some later garbage collection. */
        private static void unmap(MappedByteBuffer buffer) throws IOException {
            CleanerUtil.getCleaner().freeBuffer(buffer);
        }

        private boolean has(int row, byte[] identifier) {
            int start = mapped.getInt(endAt(row - 1));
            int same = 0;
            if (mapped.getInt(endAt(row)) - start == identifier.length) {
                while (same < identifier.length && mapped.get(start + same) == identifier[same]) {
                    same++;
                }
            }
            return same == identifier.length;
        }

        /** Rows count from 1 here, and a free slot has 0. */
        private int rowAt(int slot) {
            return mapped.getInt(slot * Integer.BYTES);
        }

        private int endAt(int row) {
            return (slots + row) * Integer.BYTES;
        }

        private int firstSlot(byte[] identifier) {
            long hash = 0;
            for (byte next : identifier) {
                hash = (hash + next) * 0x9E3779B97F4A7C15L;
            }
            return (int) (((hash >>> 32) * slots) >>> 32);
        }

        private int nextSlot(int slot) {
            return slot + 1 == slots ? 0 : slot + 1;
        }
    }
}
