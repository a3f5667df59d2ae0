package io.annals.store.history;

import io.annals.core.bytes.Encoding;
import io.annals.core.row.Micros;
import io.annals.core.timeline.Version;

/** A version, and when it was written, or {@link Micros#NONE}. */
public record WrittenVersion(Version version, long writtenAt) {
    static final Encoding<WrittenVersion> ENCODING = new Encoding<>(
            (row, out) -> {
                row.version().write(out);
                out.writeLong(row.writtenAt());
            },
            in -> new WrittenVersion(Version.read(in), in.readLong()));
}
