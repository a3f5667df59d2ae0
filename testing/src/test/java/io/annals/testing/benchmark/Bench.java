package io.annals.testing.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.FormatMethod;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Display;
import io.annals.core.timeline.Version;
import io.annals.dist.EmbeddedKafka;
import io.annals.job.Outcome;
import io.annals.store.history.HistoryScan;
import io.annals.testing.rig.Peers;
import io.annals.testing.rig.Processes;
import io.annals.testing.rig.Project;
import io.annals.testing.rig.Tables;
import java.io.IOException;
import java.io.PrintWriter;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.io.FileUtils;
import org.apache.iceberg.types.Types.StructType;
import org.apache.kafka.clients.producer.ProducerRecord;

/** What the benchmark's parts share: a folder, a broker, ways to run and time programs, and the report. */
final class Bench implements AutoCloseable {
    static final int EVENTS = 5_000_000;
    static final int KEYS = 1_000_000;
    static final int PARTITIONS = 4;

    final Path root;
    final Path folder;
    final int rounds;

    private final Set<String> topics = new HashSet<>();

    private EmbeddedKafka kafka;

    interface Timed {
        double seconds() throws Exception;
    }

    Bench(Path root, Path folder, int rounds) {
        this.root = root;
        this.folder = folder;
        this.rounds = rounds;
    }

    EmbeddedKafka kafka() {
        if (kafka == null) {
            kafka = new EmbeddedKafka(folder.resolve("kafka"), Map.of());
        }
        return kafka;
    }

    /** A topic, which is filled when it is first asked for. */
    String topic(String name, Consumer<Consumer<Events.Event>> content) {
        if (topics.add(name)) {
            kafka().createTopic(name, PARTITIONS);
            append(name, content);
        }
        return name;
    }

    void append(String topic, Consumer<Consumer<Events.Event>> content) {
        send(content, event -> record(topic, event));
    }

    void send(Consumer<Consumer<Events.Event>> content, Function<Events.Event, ProducerRecord<byte[], byte[]>> form) {
        List<ProducerRecord<byte[], byte[]>> batch = new ArrayList<>();
        content.accept(event -> {
            batch.add(form.apply(event));
            if (batch.size() == 50_000) {
                kafka().send(batch);
                batch.clear();
            }
        });
        kafka().send(batch);
    }

    static ProducerRecord<byte[], byte[]> record(String topic, Events.Event event) {
        return new ProducerRecord<>(
                topic, event.id() % PARTITIONS, null, event.json().getBytes(UTF_8));
    }

    /** The workload as files: ten of events, and five batches of the 1,000 that follow. */
    Path files() throws IOException {
        Path workload = folder.resolve("workload");
        if (!Files.exists(workload)) {
            Events events = new Events(KEYS);
            for (int file = 0; file < 15; file++) {
                Path part = Files.createDirectories(workload.resolve(file < 10 ? "events" : "batches"));
                try (PrintWriter out =
                        new PrintWriter(Files.newBufferedWriter(part.resolve((100 + file) + ".jsonl")))) {
                    events.emit(file < 10 ? EVENTS / 10 : 1000, 0, event -> out.println(event.json()));
                }
            }
        }
        return workload;
    }

    /** An empty project, with default settings but for the given lines. The topic may be null. */
    Project project(String name, String topic, String... lines) {
        FileUtils.deleteQuietly(folder.resolve(name).toFile());
        return configure(projectAt(name), topic, lines);
    }

    /** The project of that name, as it was left. */
    Project projectAt(String name) {
        return new Project(folder.resolve(name));
    }

    Project configure(Project project, String topic, String... lines) {
        project.write(
                Project.FILE,
                topic == null ? "" : "kafka: {bootstrap.servers: '" + kafka().address() + "'}",
                String.join("\n", lines),
                "tables: {shop.customers: {" + Events.COLUMNS + ", time: ts"
                        + (topic == null ? "" : ", topic: " + topic) + "}}");
        return project;
    }

    /** The launcher, as users run it. */
    ProcessBuilder annals(Project project, String heap, String command, String... options) {
        ProcessBuilder builder = new ProcessBuilder(
                Stream.concat(Stream.of(root.resolve("annals").toString(), command, Project.FILE), Stream.of(options))
                        .toList());
        builder.environment().merge("ANNALS_JAVA_OPTS", "-Xmx" + heap, (given, own) -> own + " " + given);
        return builder.directory(project.folder().toFile());
    }

    /** Starts a project's job. Closing it stops the job as Ctrl-C does. */
    AutoCloseable job(Project project, String heap) throws IOException {
        Process process =
                Processes.start(annals(project, heap, "run"), project.folder().resolve("output"));
        return () -> {
            process.destroy();
            assertThat(process.waitFor()).as("the job's exit status").isZero();
        };
    }

    /** Frees the disk of a topic that no part needs any more. */
    void delete(String topic) {
        kafka().admin().deleteTopics(List.of(topic));
    }

    /** The seconds from a process's start to its end. */
    static double time(ProcessBuilder program) throws Exception {
        long start = System.nanoTime();
        Processes.run(program).succeeded();
        return (System.nanoTime() - start) / 1e9;
    }

    double median(Timed work) throws Exception {
        return inTurns(work)[0];
    }

    /** The median of each piece of work. They take turns, so that a slow spell of the machine falls on all. */
    double[] inTurns(Timed... works) throws Exception {
        return inTurns(rounds, works);
    }

    static double[] inTurns(int rounds, Timed... works) throws Exception {
        double[][] seconds = new double[works.length][rounds];
        for (int round = 0; round < rounds; round++) {
            for (int work = 0; work < works.length; work++) {
                seconds[work][round] = works[work].seconds();
            }
        }
        System.err.println("seconds: " + Arrays.deepToString(seconds));
        return Stream.of(seconds)
                .mapToDouble(all -> quantile(DoubleStream.of(all).boxed().toList(), 0.5))
                .toArray();
    }

    static double quantile(List<Double> values, double share) {
        return values.stream().sorted().toList().get((int) Math.ceil(share * values.size()) - 1);
    }

    /** Runs a peer once, adds what it prints to what is known by each name, and returns its seconds. */
    double peer(Map<String, List<String>> printed, String profile, String main, String... mode) throws Exception {
        Path work = folder.resolve("peer");
        FileUtils.deleteQuietly(work.toFile());
        List<String> command = new ArrayList<>(List.of(
                "java",
                "-XX:+IgnoreUnrecognizedVMOptions",
                "-Xms6g",
                "-Xmx6g",
                "-XX:+UseParallelGC",
                "-XX:+UseTransparentHugePages"));
        command.addAll(Peers.options(root, profile));
        command.add("io.annals.peers." + main);
        command.addAll(List.of(mode));
        command.addAll(List.of(files().toString(), Files.createDirectories(work).toString()));
        Outcome outcome = Processes.run(new ProcessBuilder(command).directory(work.toFile()));
        assertThat(outcome.status()).as(outcome.err()).isZero();
        outcome.out()
                .lines()
                .map(line -> line.split(" ", 2))
                .forEach(line -> printed.computeIfAbsent(line[0], any -> new ArrayList<>())
                        .add(line[1]));
        List<String> seconds = printed.get("seconds");
        return Double.parseDouble(seconds.get(seconds.size() - 1));
    }

    static double median(List<String> seconds) {
        return quantile(seconds.stream().map(Double::valueOf).toList(), 0.5);
    }

    static long versions(Project project) {
        Map<String, String> totals =
                project.look(tables -> tables.history().currentSnapshot().summary());
        return Long.parseLong(totals.get("total-records")) - Long.parseLong(totals.get("total-position-deletes"));
    }

    /** The sum over all versions of the first 60 bits of the MD5 of their columns, as the peers compute it. */
    static String checksum(Project project) {
        BigInteger[] sum = {BigInteger.ZERO};
        try (Tables tables = project.tables()) {
            HistoryScan scan = tables.snapshot().scanHistory();
            StructType columns = tables.snapshot().tableSchema().struct();
            scan.readAll(stored -> {
                Version row = stored.version();
                String text = Display.struct(columns, CellCodec.struct(columns, new Cells(row.row()))).values().stream()
                                .map(Display::text)
                                .collect(joining("|"))
                        + "|" + row.start() + "|" + (row.isOpen() ? -1 : row.end()) + "|"
                        + row.isOpen();
                sum[0] = sum[0].add(BigInteger.valueOf(
                        ByteBuffer.wrap(DigestUtils.md5(text)).getLong() >>> 4));
            });
        }
        return sum[0].toString();
    }

    @FormatMethod
    static void report(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }

    @Override
    public void close() {
        if (kafka != null) {
            kafka.close();
        }
        FileUtils.deleteQuietly(folder.toFile());
    }
}
