package io.annals.job.embedded;

import io.annals.job.action.WriteMode;
import io.annals.store.data.Listing;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.flink.core.fs.BlockLocation;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.apache.iceberg.util.LocationUtil;

/** One bucket of an object store, as a file system of Flink's. A folder exists while a file is in it. */
final class FileIOFileSystem extends FileSystem {
    private final URI root;
    private final SupportsPrefixOperations store;

    FileIOFileSystem(URI any, SupportsPrefixOperations store) {
        this.root = any.resolve("/");
        this.store = store;
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
        Optional<Status> found = call(() -> {
            InputFile file = path.getParent() == null ? null : store.newInputFile(location(path));
            if (file != null && file.exists()) {
                return Optional.of(new Status(path, file.getLength(), false));
            }
            return Optional.of(new Status(path, 0, true))
                    .filter(folder -> store.listPrefix(prefix(path)).iterator().hasNext());
        });
        return found.orElseThrow(() -> new FileNotFoundException(path.toString()));
    }

    @Override
    public FileStatus[] listStatus(Path folder) throws IOException {
        Map<String, FileStatus> children = new TreeMap<>();
        for (FileInfo file : below(folder)) {
            String[] steps = file.location().substring(prefix(folder).length()).split("/", 2);
            if (!steps[0].isEmpty()) {
                children.put(steps[0], new Status(new Path(prefix(folder) + steps[0]), file.size(), steps.length > 1));
            }
        }
        return children.values().toArray(FileStatus[]::new);
    }

    @Override
    public FSDataInputStream open(Path path) throws IOException {
        return new Input(call(() -> store.newInputFile(location(path)).newStream()));
    }

    @Override
    public FSDataInputStream open(Path path, int bufferSize) throws IOException {
        return open(path);
    }

    @Override
    public FSDataOutputStream create(Path path, WriteMode mode) throws IOException {
        OutputFile file = store.newOutputFile(location(path));
        return new Output(call(mode == WriteMode.OVERWRITE ? file::createOrOverwrite : file::create));
    }

    @Override
    public boolean delete(Path path, boolean recursive) throws IOException {
        List<FileInfo> inside = recursive ? below(path) : List.of();
        return call(() -> {
            inside.forEach(file -> store.deleteFile(file.location()));
            store.deleteFile(location(path));
            return true;
        });
    }

    @Override
    public boolean mkdirs(Path folder) {
        return true;
    }

    @Override
    public boolean rename(Path from, Path to) throws IOException {
        throw new IOException("An object store cannot rename " + from);
    }

    @Override
    public BlockLocation[] getFileBlockLocations(FileStatus file, long start, long length) {
        return new BlockLocation[0];
    }

    @Override
    public boolean isDistributedFS() {
        return true;
    }

    @Override
    public URI getUri() {
        return root;
    }

    @Override
    public Path getWorkingDirectory() {
        return new Path(root);
    }

    @Override
    public Path getHomeDirectory() {
        return new Path(root);
    }

    private List<FileInfo> below(Path folder) throws IOException {
        return call(() -> Listing.below(store, location(folder)).toList());
    }

    /** A path's own text leaves spaces and the like as they are, as the stores' clients want them. */
    private static String location(Path path) {
        return path.toString();
    }

    private static String prefix(Path folder) {
        return LocationUtil.stripTrailingSlash(location(folder)) + "/";
    }

    private static <T> T call(Supplier<T> request) throws IOException {
        try {
            return request.get();
        } catch (RuntimeException e) {
            throw new IOException(e);
        }
    }

    private record Status(Path getPath, long getLen, boolean isDir) implements FileStatus {
        @Override
        public long getBlockSize() {
            return getLen;
        }

        @Override
        public short getReplication() {
            return 1;
        }

        @Override
        public long getModificationTime() {
            return 0;
        }

        @Override
        public long getAccessTime() {
            return 0;
        }
    }

    private static final class Input extends FSDataInputStream {
        private final SeekableInputStream in;

        Input(SeekableInputStream in) {
            this.in = in;
        }

        @Override
        public void seek(long position) throws IOException {
            in.seek(position);
        }

        @Override
        public long getPos() throws IOException {
            return in.getPos();
        }

        @Override
        public int read() throws IOException {
            return in.read();
        }

        @Override
        public int read(byte[] into, int from, int length) throws IOException {
            return in.read(into, from, length);
        }

        @Override
        public void close() throws IOException {
            in.close();
        }
    }

    /** An object is stored when it is closed. */
    private static final class Output extends FSDataOutputStream {
        private final PositionOutputStream out;

        Output(PositionOutputStream out) {
            this.out = out;
        }

        @Override
        public long getPos() throws IOException {
            return out.getPos();
        }

        @Override
        public void write(int next) throws IOException {
            out.write(next);
        }

        @Override
        public void write(byte[] bytes, int from, int length) throws IOException {
            out.write(bytes, from, length);
        }

        @Override
        public void flush() throws IOException {
            out.flush();
        }

        @Override
        public void sync() throws IOException {
            out.flush();
        }

        @Override
        public void close() throws IOException {
            out.close();
        }
    }
}
