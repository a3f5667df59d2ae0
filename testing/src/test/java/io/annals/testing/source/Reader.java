package io.annals.testing.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.Annals;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Rig;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A user's job that reads a project's history, and that goes on from its last savepoint when it is started again. */
final class Reader implements AutoCloseable {
    final Map<String, String> settings = new HashMap<>(Map.of(
            "execution.checkpointing.interval", "200 ms",
            "restart-strategy.type", "fixed-delay",
            "restart-strategy.fixed-delay.attempts", "100",
            "restart-strategy.fixed-delay.delay", "50 ms"));

    final Map<String, String> options = new HashMap<>();

    private final Path folder;
    private final BiConsumer<Annals, StreamExecutionEnvironment> program;
    private JobClient job;
    private CompletableFuture<?> end;

    Reader(Project project, BiConsumer<Annals, StreamExecutionEnvironment> program) {
        this.folder = project.folder();
        this.program = program;
        options.put("pipeline", folder.resolve(Project.FILE).toString());
        settings.put("execution.checkpointing.dir", "file://" + folder.resolve("reader"));
    }

    Reader start(int parallelism) throws Exception {
        Configuration configuration = Rig.engine().configuration();
        settings.forEach(configuration::setString);
        configuration.setString("parallelism.default", Integer.toString(parallelism));
        StreamExecutionEnvironment flink = Rig.engine().environment(configuration);
        program.accept(Annals.with(options), flink);
        job = flink.executeAsync();
        end = job.getJobExecutionResult();
        return this;
    }

    /** Takes a savepoint, and leaves the job running. */
    void save() {
        save(() -> job.triggerSavepoint("file://" + folder.resolve("savepoints"), SavepointFormatType.NATIVE));
    }

    void stop() {
        save(() ->
                job.stopWithSavepoint(false, "file://" + folder.resolve("savepoints"), SavepointFormatType.CANONICAL));
        end.join();
    }

    void forgetState() {
        settings.remove(StateRecoveryOptions.SAVEPOINT_PATH.key());
    }

    /** Waits for a condition, and fails at once if the job ends first. */
    void await(String what, Callable<Boolean> condition) {
        Rig.await(what, () -> {
            assertThat(end.getNow(null)).isNull();
            return condition.call();
        });
    }

    /** Waits for the job to fail, and returns why it has. */
    String failure() {
        Rig.await("the reader to fail", end::isDone);
        return end.handle(
                        (none, failure) -> ExceptionUtils.getRootCause(failure).getMessage())
                .join();
    }

    @Override
    public void close() {
        if (end != null && !end.isDone()) {
            job.cancel().join();
            Rig.await("the reader to end", end::isDone);
        }
    }

    /** Flink refuses a savepoint while any task is starting. */
    private void save(Callable<CompletableFuture<String>> savepoint) {
        await("a savepoint", () -> {
            String path = savepoint.call().exceptionally(refused -> null).join();
            if (path != null) {
                settings.put(StateRecoveryOptions.SAVEPOINT_PATH.key(), path);
            }
            return path != null;
        });
    }
}
