package io.annals.job.batch;

import io.annals.connectors.WireType;
import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.iceberg.commit.WriteResult;
import io.annals.core.bytes.Wire;
import io.annals.job.stream.Upsert;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.Serializable;
import java.util.BitSet;
import java.util.List;
import org.apache.flink.util.InstantiationUtil;

/** What a batch job's tasks tell the command that runs it. There are few, so Java's serialization carries them. */
public sealed interface ReplayResult extends Serializable {
    WireType<ReplayResult> TYPE = new WireType<>(ReplayResult.class, ReplayResult::write, ReplayResult::read);

    String table();

    /** Files that are ready to be committed. */
    record Files(String table, WriteResult written) implements ReplayResult {}

    /** Rows to delete, as positions from {@code offset} on in one file of the history's scan. */
    record Positions(String table, int file, int offset, BitSet positions) implements ReplayResult {}

    record Counts(String table, ReplayCounts counts) implements ReplayResult {}

    /** A file of a load has been read. */
    record Read(String table, int load, FileDecoder.Summary summary, long rejects, long erased)
            implements ReplayResult {}

    /** Some of a dry run's rows. */
    record Planned(String table, List<Upsert> upserts) implements ReplayResult {}

    private static void write(ReplayResult finding, DataOutput out) throws IOException {
        Wire.writeBytes(out, InstantiationUtil.serializeObject(finding));
    }

    private static ReplayResult read(DataInput in) throws IOException {
        try {
            return InstantiationUtil.deserializeObject(Wire.readBytes(in), ReplayResult.class.getClassLoader());
        } catch (ClassNotFoundException e) {
            throw new IOException(e);
        }
    }
}
