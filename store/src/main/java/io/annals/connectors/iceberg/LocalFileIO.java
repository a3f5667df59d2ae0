package io.annals.connectors.iceberg;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.commons.io.function.Uncheck;
import org.apache.commons.io.output.CountingOutputStream;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SupportsPrefixOperations;

/**
 * Local files for the embedded catalog. Unlike Hadoop's, it starts no process and writes no checksum file for
 * each file, and it syncs a file to disk before a commit can name it.
 */
public final class LocalFileIO implements SupportsPrefixOperations {
    private Map<String, String> properties = new HashMap<>();

    @Override
    public void initialize(Map<String, String> given) {
        properties = new HashMap<>(given);
    }

    @Override
    public Map<String, String> properties() {
        return properties;
    }

    @Override
    public InputFile newInputFile(String location) {
        return org.apache.iceberg.Files.localInput(location);
    }

    @Override
    public OutputFile newOutputFile(String location) {
        return new Output(location);
    }

    @Override
    public void deleteFile(String location) {
        Uncheck.run(() -> Files.deleteIfExists(Path.of(location)));
    }

    @Override
    public Iterable<FileInfo> listPrefix(String prefix) {
        try (Stream<Path> paths = Files.walk(Path.of(prefix))) {
            return paths.map(Path::toFile)
                    .filter(File::isFile)
                    .map(file -> new FileInfo(file.getPath(), file.length(), file.lastModified()))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void deletePrefix(String prefix) {
        listPrefix(prefix).forEach(file -> deleteFile(file.location()));
    }

    private record Output(String location) implements OutputFile {
        @Override
        public PositionOutputStream create() {
            if (Files.exists(Path.of(location))) {
                throw new AlreadyExistsException("File already exists: %s", location);
            }
            return createOrOverwrite();
        }

        /** A file that exists is replaced in one step, so that no reader finds half of a heartbeat. */
        @Override
        public PositionOutputStream createOrOverwrite() {
            return Uncheck.get(() -> new SyncedStream(Path.of(location)));
        }

        @Override
        public InputFile toInputFile() {
            return org.apache.iceberg.Files.localInput(location);
        }
    }

    private static final class SyncedStream extends PositionOutputStream {
        private final Path path;
        private final Path target;
        private final FileOutputStream file;
        private final CountingOutputStream buffered;

        SyncedStream(Path target) throws IOException {
            Files.createDirectories(target.getParent());
            this.path = Files.exists(target) ? Path.of(target + "." + UUID.randomUUID()) : target;
            this.target = target;
            this.file = new FileOutputStream(path.toFile());
            this.buffered = new CountingOutputStream(new BufferedOutputStream(file, 1 << 15));
        }

        @Override
        public long getPos() {
            return buffered.getByteCount();
        }

        @Override
        public void write(int value) throws IOException {
            buffered.write(value);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            buffered.write(bytes, offset, length);
        }

        @Override
        public void close() throws IOException {
            try (file) {
                if (file.getFD().valid()) {
                    buffered.flush();
                    file.getFD().sync();
                    if (!path.equals(target)) {
                        Files.move(path, target, StandardCopyOption.ATOMIC_MOVE);
                    }
                }
            }
        }
    }
}
