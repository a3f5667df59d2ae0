package io.annals.job;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.annals.core.journal.JournalEntry;
import io.annals.job.cli.Cli;
import io.annals.job.cli.common.Host;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.PipelineFile;
import io.annals.store.StoreSnapshot;
import io.annals.store.iceberg.IcebergStore;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A user's folder with a pipeline file, and the commands that they would type there, run in this process. It has no Flink to run jobs on. */
public class Workspace {
    public static final String FILE = "pipeline.yaml";

    protected final Path folder;
    protected byte[] input = {};
    protected Supplier<Engine> engine = () -> null;
    private final Map<String, String> environment = new HashMap<>();

    public Workspace(Path folder) {
        this.folder = folder;
    }

    /** Writes a pipeline with the one table shop.items, whose settings are YAML without the braces. */
    public Workspace table(String settings, String... otherLines) {
        write(FILE, String.join("\n", otherLines), "tables: {shop.items: {" + settings + "}}");
        return this;
    }

    public Path folder() {
        return folder;
    }

    public Map<String, String> environment() {
        return environment;
    }

    public String write(String name, String... lines) {
        return write(name, (String.join("\n", lines) + "\n").getBytes(UTF_8));
    }

    public String write(String name, byte[] content) {
        try {
            Files.createDirectories(folder.resolve(name).getParent());
            Files.write(folder.resolve(name), content);
            return name;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Runs a command on the pipeline file. */
    public Outcome annals(String command, String... options) {
        return call(arguments(command, options));
    }

    /** Runs a command with just these arguments. */
    public Outcome call(String... arguments) {
        return call(new AtomicBoolean(), new StringWriter(), new StringWriter(), arguments);
    }

    public List<JsonNode> show(String... options) {
        return annals(
                        "show",
                        Stream.concat(Stream.of("--output", "json"), Stream.of(options))
                                .toArray(String[]::new))
                .succeeded()
                .rows();
    }

    /** The rows as their values with spaces between, and times at midnight as dates. */
    public List<String> brief(String... options) {
        return show(options).stream()
                .map(row -> row.valueStream()
                        .map(value -> value.isValueNode() ? value.asText() : value.toString())
                        .collect(joining(" "))
                        .replace("T00:00:00Z", ""))
                .toList();
    }

    public Pipeline pipeline() {
        return PipelineFile.read(folder.resolve(FILE), FILE, environment);
    }

    /** The first table's journal. */
    public List<JournalEntry> journal() {
        List<JournalEntry> entries = new ArrayList<>();
        try (StoreSnapshot tables = first(pipeline()).open()) {
            tables.scanJournal().readAll((key, entry) -> entries.add(entry));
        }
        return entries;
    }

    /** Where there are only patterns, it is shop.items. */
    protected static IcebergStore first(Pipeline pipeline) {
        return pipeline.locate((pipeline.tables().isEmpty() ? pipeline.select(List.of("shop.items")) : pipeline)
                .tables()
                .get(0));
    }

    protected static String[] arguments(String command, String... options) {
        return Stream.concat(Stream.of(command, FILE), Stream.of(options)).toArray(String[]::new);
    }

    protected Outcome call(AtomicBoolean stopWanted, StringWriter out, StringWriter err, String... arguments) {
        Host host = new Host(
                new ByteArrayInputStream(input),
                new PrintWriter(out),
                new PrintWriter(err),
                false,
                folder,
                environment,
                pipeline -> {},
                pipeline -> engine.get(),
                pipeline -> null,
                stopWanted::get);
        int status = Cli.execute(host, arguments);
        return new Outcome(status, out.toString(), err.toString());
    }
}
