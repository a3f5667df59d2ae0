package io.annals.store.data;

import java.io.IOException;
import java.io.InputStream;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.shaded.org.apache.parquet.io.DelegatingSeekableInputStream;
import org.apache.iceberg.shaded.org.apache.parquet.io.SeekableInputStream;
import org.jspecify.annotations.Nullable;

/**
 * An Iceberg file as Parquet's reader wants it. Its one stream may be closed between two reads, and then opens the file again. So a merge of many
 * files holds no connection to an object store for each.
 */
final class ResumableInput extends InputStream implements org.apache.iceberg.shaded.org.apache.parquet.io.InputFile {
    /** Parquet reads a page index byte by byte, so short reads go through a buffer. */
    private static final int BUFFER_BYTES = 4096;

    private final InputFile file;
    private final byte[] buffer = new byte[BUFFER_BYTES];
    private long bufferStart;
    private int buffered;
    private org.apache.iceberg.io.@Nullable SeekableInputStream open;
    private long position;

    ResumableInput(InputFile file) {
        this.file = file;
    }

    @Override
    public long getLength() {
        return file.getLength();
    }

    @Override
    public SeekableInputStream newStream() throws IOException {
        // A local file that is missing would otherwise pass for an empty one.
        stream();
        return new DelegatingSeekableInputStream(this) {
            @Override
            public long getPos() {
                return position;
            }

            @Override
            public void seek(long to) {
                position = to;
            }
        };
    }

    @Override
    public int read() throws IOException {
        return isBuffered() || fill() ? buffer[(int) (position++ - bufferStart)] & 0xFF : -1;
    }

    @Override
    public int read(byte[] into, int start, int length) throws IOException {
        int count;
        if (!isBuffered() && (length >= BUFFER_BYTES || length == 0)) {
            count = stream().read(into, start, length);
        } else if (isBuffered() || fill()) {
            count = (int) Math.min(length, bufferStart + buffered - position);
            System.arraycopy(buffer, (int) (position - bufferStart), into, start, count);
        } else {
            count = -1;
        }
        position += Math.max(0, count);
        return count;
    }

    @Override
    public void close() throws IOException {
        org.apache.iceberg.io.SeekableInputStream last = open;
        open = null;
        if (last != null) {
            last.close();
        }
    }

    @Override
    public String toString() {
        return file.location();
    }

    private boolean isBuffered() {
        return bufferStart <= position && position < bufferStart + buffered;
    }

    /** Returns false at the file's end. */
    private boolean fill() throws IOException {
        buffered = 0;
        bufferStart = position;
        buffered = Math.max(0, stream().read(buffer, 0, BUFFER_BYTES));
        return buffered > 0;
    }

    private org.apache.iceberg.io.SeekableInputStream stream() throws IOException {
        open = open == null ? file.newStream() : open;
        if (open.getPos() != position) {
            open.seek(position);
        }
        return open;
    }
}
