package io.annals.store.history;

import io.annals.core.bytes.ByteCursor;
import io.annals.core.row.Key;
import java.util.ArrayList;
import java.util.List;

/** A row of the history that must go. Key and start identify it; the end only helps to skip files. */
public record RowIdentifier(Key key, long start, long end) {
    public byte[] bytes() {
        return key.then(start);
    }

    /** These bytes are part of savepoints. */
    void write(ByteCursor out) {
        out.writeBytes(key.bytes());
        out.writeLong(start);
        out.writeLong(end);
    }

    public static List<RowIdentifier> readAll(byte[] bytes) {
        List<RowIdentifier> all = new ArrayList<>();
        for (ByteCursor in = new ByteCursor(bytes); in.hasMore(); ) {
            all.add(new RowIdentifier(new Key(in.readBytes()), in.readLong(), in.readLong()));
        }
        return all;
    }
}
