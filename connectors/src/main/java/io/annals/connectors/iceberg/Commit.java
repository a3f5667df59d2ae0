package io.annals.connectors.iceberg;

import io.annals.connectors.Json;
import io.annals.connectors.rows.Wire;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/** One checkpoint's files, with the stamp that they commit under and the lineage that they continue. */
public record Commit(Lineage before, Stamp stamp, Written written) {
    /** These bytes are part of savepoints. */
    void write(DataOutput out) throws IOException {
        before.write(out);
        Wire.writeText(out, Json.write(stamp));
        written.write(out);
    }

    static Commit read(int format, DataInput in) throws IOException {
        return new Commit(
                Lineage.read(in),
                Json.read(Wire.readText(in), Stamp.class),
                format == 1 ? Written.readFormat1(in) : Written.read(in));
    }
}
