package io.annals.store.history;

import io.annals.core.bytes.ByteCursor;
import io.annals.store.data.RollingDataWriter;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.UUID;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorOutputStream;
import org.apache.commons.compress.compressors.gzip.GzipParameters;
import org.apache.iceberg.Table;
import org.apache.iceberg.encryption.PlaintextEncryptionManager;
import org.jspecify.annotations.Nullable;

/**
 * Rows that leave the history, and then files that join it. A later round may remove their rows again.
 *
 * @param files as {@link DataFileJson}
 * @param removals {@link RowIdentifier identifiers}, one after the other; none if they are in a file
 * @param removalsFile where they are, if there are too many for a committer's state
 */
public record Round(
        List<String> files, byte[] removals, @Nullable String removalsFile) implements Serializable {
    /** The ending of a file of removals. */
    public static final String ENDING = "keys";

    private static final int MAX_INLINE_BYTES = 64 << 10;

    public Round(List<String> files, byte[] removals) {
        this(files, removals, null);
    }

    public boolean isEmpty() {
        return files.isEmpty() && removals.length == 0 && removalsFile == null;
    }

    /** The same files, with other removals. */
    public Round with(List<RowIdentifier> others) {
        ByteCursor bytes = new ByteCursor();
        others.forEach(removal -> removal.write(bytes));
        return new Round(files, bytes.written());
    }

    /** The same, with many removals moved to a file. An encrypted table gets no file that is not encrypted. */
    public Round stored(Table history) {
        if (removals.length <= MAX_INLINE_BYTES || !(history.encryption() instanceof PlaintextEncryptionManager)) {
            return this;
        }
        String location = history.locationProvider()
                .newDataLocation(UUID.randomUUID() + "-" + RollingDataWriter.signature(history) + "." + ENDING);
        // Gzip is for its checksum.
        GzipParameters unpacked = new GzipParameters();
        unpacked.setCompressionLevel(Deflater.NO_COMPRESSION);
        unpacked.setBufferSize(1 << 16);
        try (OutputStream out = new GzipCompressorOutputStream(
                history.io().newOutputFile(location).create(), unpacked)) {
            out.write(removals);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new Round(files, new byte[0], location);
    }

    public List<RowIdentifier> readRemovals(Table history) {
        if (removalsFile == null) {
            return RowIdentifier.readAll(removals);
        }
        try (InputStream in =
                new GZIPInputStream(history.io().newInputFile(removalsFile).newStream(), 1 << 16)) {
            return RowIdentifier.readAll(in.readAllBytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
