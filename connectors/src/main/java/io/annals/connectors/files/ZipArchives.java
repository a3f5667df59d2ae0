package io.annals.connectors.files;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import io.annals.core.problem.UserException;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.channels.NonWritableChannelException;
import java.nio.channels.SeekableByteChannel;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.zip.CRC32;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;
import org.apache.commons.compress.archivers.zip.ZipMethod;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.commons.compress.compressors.deflate.DeflateCompressorInputStream;
import org.apache.commons.compress.compressors.deflate.DeflateParameters;
import org.apache.commons.compress.compressors.deflate64.Deflate64CompressorInputStream;
import org.apache.commons.io.input.BoundedInputStream;
import org.apache.commons.io.input.ChecksumInputStream;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;

/** Lists the files in a zip archive, and opens one of them, on any of Flink's file systems. */
public final class ZipArchives {
    /** Where a file's packed bytes are in its archive, and how they are packed. */
    public record Member(long offset, long packedBytes, ZipMethod method, long crc) implements Serializable {}

    private static final Set<ZipMethod> METHODS =
            Set.of(ZipMethod.STORED, ZipMethod.DEFLATED, ZipMethod.ENHANCED_DEFLATED, ZipMethod.BZIP2, ZipMethod.ZSTD);

    private static final DeflateParameters RAW = new DeflateParameters();

    static {
        RAW.setWithZlibHeader(false);
    }

    private ZipArchives() {}

    /** The files, by name. */
    static List<ZipArchiveEntry> list(FileStatus archive) throws IOException {
        try (FSDataInputStream in = archive.getPath().getFileSystem().open(archive.getPath());
                ZipFile zip = ZipFile.builder()
                        .setSeekableByteChannel(new Channel(in, archive.getLen()))
                        .get()) {
            return Collections.list(zip.getEntries()).stream()
                    .filter(entry -> !entry.isDirectory())
                    .sorted(Comparator.comparing(ZipArchiveEntry::getName))
                    .toList();
        }
    }

    /** The name is how messages call the file. */
    static Member member(String name, ZipArchiveEntry entry) {
        ZipMethod method = ZipMethod.getMethodByCode(entry.getMethod());
        if (entry.getGeneralPurposeBit().usesEncryption()) {
            throw new UserException(name + " has a password. Unpack the archive, and load its files.");
        } else if (method == null || !METHODS.contains(method)) {
            throw new UserException(
                    name + " is packed by a method that Annals does not read. Unpack the archive, and load its files.");
        }
        return new Member(entry.getDataOffset(), entry.getCompressedSize(), method, entry.getCrc());
    }

    /** The file's CRC is checked at its end. Opening it through the archive's directory would read all of that again for each file. */
    static InputStream open(FSDataInputStream archive, Member member) throws IOException {
        try {
            archive.seek(member.offset);
            InputStream packed = new BufferedInputStream(
                    BoundedInputStream.builder()
                            .setInputStream(archive)
                            .setMaxCount(member.packedBytes)
                            .get(),
                    1 << 16);
            InputStream plain = switch (member.method) {
                case DEFLATED -> new DeflateCompressorInputStream(packed, RAW);
                case ENHANCED_DEFLATED -> new Deflate64CompressorInputStream(packed);
                case BZIP2 -> new BZip2CompressorInputStream(packed);
                case ZSTD -> new ZstdInputStreamNoFinalizer(packed);
                default -> packed;
            };
            return ChecksumInputStream.builder()
                    .setInputStream(plain)
                    .setChecksum(new CRC32())
                    .setExpectedChecksumValue(member.crc)
                    .get();
        } catch (IOException e) {
            archive.close();
            throw e;
        }
    }

    private record Channel(FSDataInputStream in, @Override long size) implements SeekableByteChannel {
        @Override
        public int read(ByteBuffer into) throws IOException {
            byte[] bytes = in.readNBytes(into.remaining());
            into.put(bytes);
            return bytes.length == 0 && into.hasRemaining() ? -1 : bytes.length;
        }

        @Override
        public long position() throws IOException {
            return in.getPos();
        }

        @Override
        public SeekableByteChannel position(long to) throws IOException {
            in.seek(to);
            return this;
        }

        @Override
        public int write(ByteBuffer from) {
            throw new NonWritableChannelException();
        }

        @Override
        public SeekableByteChannel truncate(long to) {
            throw new NonWritableChannelException();
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {}
    }
}
