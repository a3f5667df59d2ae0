package io.annals.connectors.files;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.RetryableException;
import io.annals.core.problem.UserException;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.net.URI;
import java.security.MessageDigest;
import java.util.Map;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.BoundedInputStream;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * A file to load.
 *
 * @param name the file as the user named it
 * @param location the file as any task can open it, or the zip archive that has it
 * @param member where it is in that archive, or null
 * @param folders the values that folders such as {@code region=EU} give its rows
 * @param content what is known once it has been read to its end. Reading it again then checks its hash.
 */
public record SourceFile(
        String name,
        URI location,
        ZipArchives.@Nullable Member member,
        long bytes,
        FileKind kind,
        Map<String, @Nullable String> folders,
        @Nullable Content content)
        implements Serializable {
    /** About how many bytes of a file make one row. */
    private static final int BYTES_A_ROW = 60;

    private static final int SAMPLE = 16;

    /** The SHA-256 of the unpacked bytes, their number, and about how many rows they have. */
    public record Content(byte[] digest, long size, long rows) implements Serializable {}

    /** The rows of a read of a database, which messages call by a name. */
    public static SourceFile ofSpool(String name, java.nio.file.Path file) {
        return new SourceFile(
                name,
                file.toUri(),
                null,
                file.toFile().length(),
                new FileKind(FileKind.Format.DATABASE, "", FileKind.Packing.NONE),
                Map.of(),
                null);
    }

    public FileKind.Format format() {
        return kind.format();
    }

    /** An estimate of how many rows the file has. */
    public long rows() {
        return content == null ? bytes / BYTES_A_ROW : content.rows;
    }

    public SourceFile withFolders(Map<String, @Nullable String> others) {
        return new SourceFile(name, location, member, bytes, kind, others, content);
    }

    /** Whether one of its folders is likelier to date it than to be a column, which would then change with every extract. */
    public boolean isDateFolder(String folder) {
        return folder.matches("(?i)dt|ds|date|year|month|day|hour")
                || String.valueOf(folders.get(folder)).matches("(19|20)\\d\\d[-_]?[01]\\d[-_]?[0-3]\\d.*");
    }

    /** The file with the hash of what it holds now. If it has one already, that must still be right. */
    public SourceFile hashed() {
        MessageDigest digest = DigestUtils.getSha256Digest();
        long lines = 0;
        long objects = 0;
        long total = 0;
        try (InputStream in = unpacked()) {
            byte[] buffer = new byte[1 << 16];
            long read = 0;
            for (int size = in.read(buffer); size >= 0; size = in.read(buffer)) {
                digest.update(buffer, 0, size);
                total += size;
                // Past the start, one buffer in many stands for the others.
                int weight = ++read <= SAMPLE ? 1 : read % SAMPLE == 0 ? SAMPLE : 0;
                for (int i = 0; weight > 0 && i < size; i++) {
                    lines += buffer[i] == '\n' ? weight : 0;
                    objects += buffer[i] == '{' ? weight : 0;
                }
            }
        } catch (IOException e) {
            throw unreadable(e);
        }
        long rows = switch (format()) {
            case CSV -> lines > 1 ? lines : bytes / BYTES_A_ROW;
            case JSON_LINES -> lines > 1 ? Math.min(lines, objects) : objects;
            case DATABASE -> rows();
            case PARQUET, XLSX -> 5 * bytes / BYTES_A_ROW;
        };
        return new SourceFile(name, location, member, bytes, kind, folders, new Content(digest.digest(), total, rows));
    }

    /** The file with the hash that it had when it was only so many bytes long, if it has just grown since. It is not for reading. */
    public SourceFile hashedUpTo(long size) {
        try (InputStream in = BoundedInputStream.builder()
                .setInputStream(unpacked())
                .setMaxCount(size)
                .get()) {
            return new SourceFile(
                    name, location, member, bytes, kind, folders, new Content(DigestUtils.sha256(in), size, 0));
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    FSDataInputStream open() throws IOException {
        Path path = new Path(location);
        return path.getFileSystem().open(path);
    }

    /** The text's bytes after its byte order mark, which the stream can tell of. */
    BOMInputStream openText() throws IOException {
        return BOMInputStream.builder()
                .setInputStream(unpacked())
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
    }

    UserException unreadable(Exception cause) {
        if (ExceptionUtils.findThrowable(cause, HashCheckedStream.Changed.class).isPresent()) {
            return new RetryableException(
                    name + " changed while it was being read. Load it again once it is complete.");
        }
        String reason = ExceptionUtils.findThrowable(cause, EOFException.class).isPresent()
                ? "it ends too early"
                : AnnalsException.reason(cause);
        return new UserException(
                name + " cannot be read: " + reason + ". Check that it is complete, and holds what its name says.");
    }

    /** The JDK's gzip reader ends in silence after any member if the stream cannot say that more is available. */
    InputStream unpacked() throws IOException {
        InputStream stored = member == null ? open() : ZipArchives.open(open(), member);
        try {
            InputStream in = switch (kind.packing()) {
                case NONE -> stored;
                case GZ ->
                    GzipCompressorInputStream.builder()
                            .setInputStream(new BufferedInputStream(stored, 1 << 16))
                            .setDecompressConcatenated(true)
                            .get();
                case ZST -> new ZstdInputStreamNoFinalizer(stored);
            };
            return content == null ? in : new HashCheckedStream(in, content.digest);
        } catch (IOException e) {
            stored.close();
            throw e;
        }
    }
}
