package io.annals.core.bytes;

import java.io.Serializable;

/** How values of one type become bytes and back, between tasks and in spill files. */
public record Encoding<T>(Writer<T> writer, Reader<T> reader) implements Serializable {
    public static final Encoding<byte[]> BYTES =
            new Encoding<>((bytes, out) -> out.writeBytes(bytes), ByteCursor::readBytes);

    /** Writes a value. */
    public interface Writer<T> extends Serializable {
        void write(T value, ByteCursor out);
    }

    /** Reads what a {@link Writer} wrote. */
    public interface Reader<T> extends Serializable {
        T read(ByteCursor in);
    }
}
