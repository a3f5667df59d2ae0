package io.annals.job.embedded;

import static java.util.Objects.requireNonNullElse;

import io.annals.core.UserException;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An embedded run's checkpoints, in a folder for each start. They only save time: whatever is missing or does not
 * fit is built again from the journal. A folder is locked while its run lives.
 */
public final class LocalState implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(LocalState.class);
    private static final String TABLES = "tables";
    private static final String LOCK = "lock";
    /** A second lock on a file from one process would release the first. */
    private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

    private final Path root;
    private final Path folder;
    private final Set<String> tables;
    private final FileChannel lock;

    public LocalState(Pipeline pipeline) {
        root = root(pipeline);
        folder = root.resolve(UUID.randomUUID().toString());
        tables = names(pipeline);
        try {
            HELD.add(folder);
            Files.createDirectories(folder);
            lock = FileChannel.open(folder.resolve(LOCK), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            lock.lock();
            Files.write(folder.resolve(TABLES), tables);
        } catch (IOException e) {
            throw new UserException("Checkpoints cannot be kept in " + folder + ": " + e
                    + ". Put the pipeline file in a folder that may be written.");
        }
    }

    /** Deletes all state of the pipeline's tables that no run is using, and returns the folders that may still have some. */
    public static List<File> forget(Pipeline pipeline) {
        idle(root(pipeline), names(pipeline)).forEach(old -> FileUtils.deleteQuietly(old.toFile()));
        return Stream.of(root(pipeline), pipeline.sqlFolder())
                .flatMap(parent ->
                        Stream.of(requireNonNullElse(parent.toFile().listFiles(File::isDirectory), new File[0])))
                .filter(folder ->
                        !FileUtils.listFiles(folder, null, true).isEmpty() && mayHold(folder.toPath(), names(pipeline)))
                .toList();
    }

    private static boolean mayHold(Path folder, Set<String> tables) {
        try {
            return !Collections.disjoint(tables, Files.readAllLines(folder.resolve(TABLES)));
        } catch (IOException e) {
            return true;
        }
    }

    public String uri(String child) {
        return "file://" + folder.resolve(child);
    }

    /** The newest checkpoint or savepoint of an earlier run that passes a test, or null. */
    public @Nullable String newest(Predicate<String> fits) {
        return idle(root, tables).stream()
                .flatMap(old -> Stream.of("checkpoints", "stopped").map(old::resolve))
                .filter(Files::isDirectory)
                .flatMap(kind -> FileUtils.listFiles(kind.toFile(), null, true).stream())
                .filter(file -> file.getName().equals("_metadata"))
                .sorted(Comparator.comparingLong(File::lastModified).reversed())
                .map(file -> "file://" + file.getParent())
                .filter(fits)
                .findFirst()
                .orElse(null);
    }

    /** Deletes earlier runs' state, but for the one that holds the given checkpoint. */
    public void dropEarlier(@Nullable String kept) {
        idle(root, tables).stream()
                .filter(old -> kept == null || !kept.startsWith("file://" + old))
                .forEach(old -> FileUtils.deleteQuietly(old.toFile()));
    }

    /** After a stop with a savepoint, nothing else is needed. */
    void keepOnlyStopped() {
        dropEarlier(null);
        Stream.of("start", "checkpoints")
                .forEach(child -> FileUtils.deleteQuietly(folder.resolve(child).toFile()));
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(lock);
        HELD.remove(folder);
    }

    private static Path root(Pipeline pipeline) {
        return pipeline.workFolder().resolve("state");
    }

    private static Set<String> names(Pipeline pipeline) {
        return pipeline.tables().stream().map(TableSpec::name).collect(Collectors.toSet());
    }

    /** The folders of runs that have ended, and that had any of the tables. */
    private static List<Path> idle(Path root, Set<String> tables) {
        List<Path> found = new ArrayList<>();
        for (File each : requireNonNullElse(root.toFile().listFiles(), new File[0])) {
            Path folder = each.toPath();
            if (HELD.contains(folder)) {
                continue;
            }
            try (FileChannel channel = FileChannel.open(folder.resolve(LOCK), StandardOpenOption.WRITE)) {
                if (channel.tryLock() != null
                        && !Collections.disjoint(tables, Files.readAllLines(folder.resolve(TABLES)))) {
                    found.add(folder);
                }
            } catch (IOException | OverlappingFileLockException e) {
                LOG.debug("Passing over {}", folder, e);
            }
        }
        return found;
    }
}
