package io.annals.store.commit;

import io.annals.core.Json;
import io.annals.core.bytes.ByteCursor;
import io.annals.store.catalog.CommitStamp;
import java.io.Serializable;

/** One checkpoint's files, with the stamp that they commit under and the position that they continue. */
public record Committable(CommitPosition before, CommitStamp stamp, WriteResult written) implements Serializable {
    /** The position once it has been committed. */
    public CommitPosition after() {
        return new CommitPosition(
                before.tables(),
                stamp,
                written.rounds().isEmpty() ? before.history() : stamp,
                before.offsets().max(written.offsets()));
    }

    /** These bytes are part of savepoints. */
    public void write(ByteCursor out) {
        out.writeText(Json.write(before));
        out.writeText(Json.write(stamp));
        written.write(out);
    }

    public static Committable read(int format, ByteCursor in) {
        return new Committable(
                Json.read(in.readText(), CommitPosition.class),
                Json.read(in.readText(), CommitStamp.class),
                WriteResult.read(format, in));
    }
}
