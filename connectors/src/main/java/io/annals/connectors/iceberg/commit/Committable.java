package io.annals.connectors.iceberg.commit;

import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.core.Json;
import io.annals.core.bytes.Wire;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/** One checkpoint's files, with the stamp that they commit under and the lineage that they continue. */
public record Committable(CommitPosition before, CommitStamp stamp, WriteResult written) {
    /** These bytes are part of savepoints. */
    void write(DataOutput out) throws IOException {
        before.write(out);
        Wire.writeText(out, Json.write(stamp));
        written.write(out);
    }

    static Committable read(int format, DataInput in) throws IOException {
        return new Committable(
                CommitPosition.read(in),
                Json.read(Wire.readText(in), CommitStamp.class),
                format == 1 ? WriteResult.readFormat1(in) : WriteResult.read(in));
    }
}
