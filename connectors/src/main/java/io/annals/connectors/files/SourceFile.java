package io.annals.connectors.files;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.UsageException;
import io.annals.connectors.UserException;
import io.annals.core.AnnalsException;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.net.URI;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.local.LocalFileStatus;
import org.apache.flink.core.fs.local.LocalFileSystem;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * A file to load.
 *
 * @param name the file as the user named it
 * @param location the file as any task can open it
 * @param digest the SHA-256 of its unpacked content, if that has been taken; reading it to its end then checks that
 */
public record SourceFile(String name, URI location, long bytes, Format format, byte @Nullable [] digest)
        implements Serializable {
    private static final Pattern DATE = Pattern.compile("(?<!\\d)\\d{4}-\\d\\d-\\d\\d(?!\\d)");

    /** What a file's name says that it holds. */
    public enum Format {
        JSON_LINES("jsonl|ndjson|json"),
        CSV("csv|tsv|psv|txt"),
        PARQUET("parquet");

        private final Pattern names;

        Format(String endings) {
            names = Pattern.compile("(?is).*\\.(" + endings + ")(\\.gz)?");
        }
    }

    /** The file itself or, for a folder, the files in and below it by name, less hidden ones such as _SUCCESS. */
    public static List<SourceFile> list(String argument, String location) {
        org.apache.flink.core.fs.Path path = new org.apache.flink.core.fs.Path(location);
        try {
            List<SourceFile> files = new ArrayList<>();
            collect(argument, path.getFileSystem().getFileStatus(path), files);
            if (files.isEmpty()) {
                throw new UsageException(argument + " holds no files.");
            }
            return files;
        } catch (FileNotFoundException e) {
            throw new UsageException(argument + " does not exist, or may not be read.");
        } catch (IOException e) {
            throw new UserException(argument + " cannot be read: " + AnnalsException.reason(e));
        }
    }

    private static void collect(String name, FileStatus status, List<SourceFile> out) throws IOException {
        org.apache.flink.core.fs.Path path = status.getPath();
        if (!status.isDir()) {
            Format format = Arrays.stream(Format.values())
                    .filter(each -> each.names.matcher(name).matches())
                    .findAny()
                    .orElseThrow(
                            () -> new UsageException(name + " does not say what it holds. Name it *.jsonl, *.csv or"
                                    + " *.parquet; text may be gzipped, as *.gz."));
            out.add(new SourceFile(name, path.toUri(), status.getLen(), format, null));
            return;
        }
        for (FileStatus child : children(path)) {
            String childName = child.getPath().getName();
            if (!childName.startsWith(".") && !childName.startsWith("_")) {
                collect(name.replaceAll("/+$", "") + "/" + childName, child, out);
            }
        }
    }

    /** Flink cannot list a local folder in which a name has a colon, as a time of day does. */
    private static List<FileStatus> children(org.apache.flink.core.fs.Path folder) throws IOException {
        FileSystem system = folder.getFileSystem();
        Stream<FileStatus> children = system instanceof LocalFileSystem
                ? Stream.of(requireNonNull(new File(folder.getPath()).listFiles()))
                        .map(file -> new LocalFileStatus(file, system))
                : Stream.of(system.listStatus(folder));
        return children.sorted(Comparator.comparing(child -> child.getPath().getName()))
                .toList();
    }

    /** The one ISO date in the file's own name. */
    public LocalDate date() {
        Set<String> dates = DATE.matcher(name.substring(name.lastIndexOf('/') + 1))
                .results()
                .map(MatchResult::group)
                .collect(Collectors.toSet());
        try {
            return LocalDate.parse(String.join(" ", dates));
        } catch (DateTimeException e) {
            throw new UsageException(
                    name + " needs exactly one date such as 2024-01-31 in its name. Rename it, or load it"
                            + " with --extract TIME.");
        }
    }

    public boolean isCompressed() {
        return format == Format.PARQUET || isGzip();
    }

    private boolean isGzip() {
        return name.toLowerCase(Locale.ROOT).endsWith(".gz");
    }

    /** The file with the hash of what it holds now. If it has one already, that must still be right. */
    public SourceFile hashed() {
        try (InputStream in = new BufferedInputStream(unpacked(), 1 << 16)) {
            return new SourceFile(name, location, bytes, format, DigestUtils.sha256(in));
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    FSDataInputStream open() throws IOException {
        org.apache.flink.core.fs.Path path = new org.apache.flink.core.fs.Path(location);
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
            return new UserException(name
                    + " changed while it was being read, so nothing was loaded. Load it again once it is complete.");
        }
        String reason = ExceptionUtils.findThrowable(cause, EOFException.class).isPresent()
                ? "it ends too early"
                : AnnalsException.reason(cause);
        return new UserException(
                name + " cannot be read: " + reason + ". Check that it is complete, and holds what its name says.");
    }

    /** The JDK's gzip reader ends in silence after any member if the stream cannot say that more is available. */
    private InputStream unpacked() throws IOException {
        InputStream in = isGzip()
                ? GzipCompressorInputStream.builder()
                        .setInputStream(new BufferedInputStream(open(), 1 << 16))
                        .setDecompressConcatenated(true)
                        .get()
                : open();
        return digest == null ? in : new HashCheckedStream(in, digest);
    }
}
