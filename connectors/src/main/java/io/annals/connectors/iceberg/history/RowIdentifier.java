package io.annals.connectors.iceberg.history;

import io.annals.core.bytes.Wire;
import io.annals.core.row.Key;
import java.io.DataOutput;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.memory.DataInputDeserializer;

/** A row of the history that must go. Key and start identify it; the end only helps to skip files. */
public record RowIdentifier(Key key, long start, long end) {
    public byte[] identifier() {
        return key.then(start);
    }

    void write(DataOutput out) throws IOException {
        Wire.writeBytes(out, key.bytes());
        out.writeLong(start);
        out.writeLong(end);
    }

    public static List<RowIdentifier> readAll(byte[] bytes) {
        List<RowIdentifier> removals = new ArrayList<>();
        DataInputDeserializer in = new DataInputDeserializer(bytes);
        try {
            while (in.available() > 0) {
                removals.add(new RowIdentifier(new Key(Wire.readBytes(in)), in.readLong(), in.readLong()));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return removals;
    }
}
