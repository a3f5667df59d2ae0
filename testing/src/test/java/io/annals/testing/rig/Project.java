package io.annals.testing.rig;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.job.Outcome;
import io.annals.job.Workspace;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.Pipeline;
import io.annals.store.Claim;
import io.annals.store.StoreSnapshot;
import io.annals.store.StoreWriter;
import io.annals.store.heartbeat.Heartbeat;
import io.annals.store.heartbeat.HeartbeatRecord;
import io.annals.store.heartbeat.TakeoverPolicy;
import io.annals.store.heartbeat.WriterProcess;
import io.annals.testing.model.Model;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;

/** A workspace whose commands have the shared broker and Flink cluster, and may run in the background. */
public final class Project extends Workspace {
    /** A command that is still running. Closing it is Ctrl-C. */
    public record Running(
            CompletableFuture<Outcome> outcome, AtomicBoolean stopWanted, StringWriter out, StringWriter err)
            implements AutoCloseable {
        /** What it has written to standard error so far. */
        public String progress() {
            return err.toString();
        }

        /** What it has written to standard output so far. */
        public String output() {
            return out.toString();
        }

        public Outcome stop() {
            stopWanted.set(true);
            return outcome.join();
        }

        /** Waits for a condition, and fails at once if the command ends first. */
        public void await(String what, Callable<Boolean> condition) {
            Rig.await(what, () -> {
                assertThat(outcome.getNow(null))
                        .as("the end of the command, before %s", what)
                        .isNull();
                return condition.call();
            });
        }

        @Override
        public void close() {
            stop();
        }
    }

    public Project(Path folder) {
        super(folder);
        engine = Rig::engine;
    }

    /** Runs commands on another engine than the shared one. */
    public Project on(Engine other) {
        engine = () -> other;
        return this;
    }

    /** Gives commands a standard input. */
    public Project reading(byte[] bytes) {
        input = bytes;
        return this;
    }

    @Override
    public Project table(String settings, String... otherLines) {
        String kafka = settings.contains("topic")
                ? "kafka: {bootstrap.servers: '" + Rig.kafka().address() + "'}"
                : "";
        super.table(settings, kafka, String.join("\n", otherLines));
        return this;
    }

    public Running start(String command, String... options) {
        return startCall(arguments(command, options));
    }

    public Running startCall(String... arguments) {
        AtomicBoolean stopWanted = new AtomicBoolean();
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        return new Running(
                CompletableFuture.supplyAsync(
                        () -> call(stopWanted, out, err, arguments), task -> new Thread(task).start()),
                stopWanted,
                out,
                err);
    }

    public Outcome catchUp(String... options) {
        return annals(
                        "run",
                        Stream.concat(Stream.of("--until-caught-up"), Stream.of(options))
                                .toArray(String[]::new))
                .succeeded();
    }

    /** The history in the model's form. */
    public List<String> history(String... options) {
        return show(options).stream().map(Model::row).sorted().toList();
    }

    /** The status of each table, by name. */
    public Map<String, JsonNode> status() {
        return annals("status", "--output", "json").succeeded().rows().stream()
                .collect(Collectors.toMap(row -> row.get("table").asText(), row -> row));
    }

    /** The first table, to be closed by the caller. */
    public Tables tables() {
        return new Tables(first(pipeline()));
    }

    /** Claims the first table, which it creates if need be, as a command would. */
    public StoreWriter claim() {
        Pipeline pipeline = pipeline();
        Heartbeat heartbeat = new Heartbeat("test", HeartbeatRecord.Role.COMMAND, WriterProcess.LOCAL);
        try (StoreSnapshot seen = pipeline.locate(pipeline.tables().get(0)).openOrCreate()) {
            return new Claim(seen, heartbeat).newEpoch(TakeoverPolicy.RESPECT);
        } finally {
            heartbeat.stop(HeartbeatRecord.State.ENDED);
        }
    }

    public <T> T look(Function<Tables, T> question) {
        try (Tables tables = tables()) {
            return question.apply(tables);
        }
    }

    /** How many Kafka records the first or the named table's history reflects, or -1 while it is missing or behind. */
    public long committed(String... table) {
        try (StoreSnapshot tables = first(pipeline().select(List.of(table))).find()) {
            return tables == null || tables.isHistoryBehind()
                    ? -1
                    : tables.offsets().sum();
        }
    }

    public void deleteState() {
        FileUtils.deleteQuietly(folder.resolve(".annals/state").toFile());
    }

    /** The savepoint that the last run stopped with. */
    public Path lastSavepoint() throws IOException {
        try (Stream<Path> files = Files.walk(folder.resolve(".annals/state"))) {
            return files.filter(file ->
                            file.endsWith("_metadata") && file.toString().contains("stopped"))
                    .findAny()
                    .orElseThrow()
                    .getParent();
        }
    }

    /** The setting that starts a job from a copy of the savepoint that the last run stopped with. */
    public String keepSavepoint(Path copy) throws IOException {
        FileUtils.copyDirectory(lastSavepoint().toFile(), copy.toFile());
        return "execution.state-recovery.path: 'file://" + copy + "'";
    }
}
