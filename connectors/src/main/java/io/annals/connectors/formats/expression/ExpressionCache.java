package io.annals.connectors.formats.expression;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.annals.core.Json;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.SerializationException;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.util.InstantiationUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the planner's answers, so that a command need not start it again: in memory, and in the folder that the launcher names, where it
 * keeps its classes too. Each answer is a file that only its owner can read, since an expression may hold a secret.
 */
final class ExpressionCache {
    private static final String FOLDER_PROPERTY = "annals.cache";

    /** It must be raised whenever the same question gets another answer. */
    private static final int FORMAT = 2;

    private static final Logger LOG = LoggerFactory.getLogger(ExpressionCache.class);
    private static final Cache<String, byte[]> IN_MEMORY =
            Caffeine.newBuilder().maximumSize(10_000).executor(Runnable::run).build();

    /** What the planner has said. One with a problem is not kept on disk, since the cause may be this process's own. */
    interface Answer extends Serializable {
        @Nullable
        String problem();
    }

    private ExpressionCache() {}

    /**
     * Each call returns a copy of its own.
     *
     * @param known the caller's own answers, which are looked at first and get this one
     */
    static <T extends Answer> T get(
            Class<T> type, List<String> question, Map<String, byte[]> known, Supplier<T> planner) {
        String name = DigestUtils.sha256Hex(
                Json.write(List.of(FORMAT, EnvironmentInformation.getVersion(), type.getName(), question)));
        Function<String, byte[]> answer = any -> load(type, name).orElseGet(() -> save(name, planner.get()));
        return read(type, known.computeIfAbsent(name, any -> IN_MEMORY.get(name, answer)));
    }

    /** Whether answers outlast this process. */
    static boolean hasFolder() {
        return folder().isPresent();
    }

    private static Optional<Path> folder() {
        return Optional.ofNullable(System.getProperty(FOLDER_PROPERTY)).map(cache -> Path.of(cache, "expressions"));
    }

    private static Optional<byte[]> load(Class<?> type, String name) {
        try {
            Path file = folder().map(folder -> folder.resolve(name))
                    .filter(Files::isReadable)
                    .orElse(null);
            return file == null
                    ? Optional.empty()
                    : Optional.of(Files.readAllBytes(file)).filter(bytes -> type.isInstance(read(type, bytes)));
        } catch (IOException | SerializationException e) {
            LOG.info("A kept expression cannot be read, and is compiled again: {}", e.getMessage());
            return Optional.empty();
        }
    }

    private static byte[] save(String name, Answer answer) {
        byte[] bytes = SerializationUtils.serialize(answer);
        folder().filter(any -> answer.problem() == null).ifPresent(folder -> {
            try {
                Path written = Files.write(Files.createTempFile(Files.createDirectories(folder), name, null), bytes);
                Files.move(written, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
            } catch (IOException e) {
                LOG.info("A compiled expression cannot be kept in {}: {}", folder, e.getMessage());
            }
        });
        return bytes;
    }

    private static <T> T read(Class<T> type, byte[] bytes) {
        try {
            return type.cast(InstantiationUtil.deserializeObject(bytes, ExpressionCache.class.getClassLoader()));
        } catch (IOException | ClassNotFoundException e) {
            throw new SerializationException(e);
        }
    }
}
